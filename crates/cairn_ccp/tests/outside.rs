//! Problems from other simulators, against the optimum that an interior-point solver found.
//!
//! They are not part of the project. `CAIRN_CCP_PROBLEMS` names a folder of them, and the test is
//! run with `--ignored`.

use std::path::PathBuf;

use cairn_ccp::{FrictionLaw, Iteration, ProblemFile};

#[test]
#[ignore = "needs CAIRN_CCP_PROBLEMS"]
fn outside_problems_are_solved_under_both_laws() {
    let folder = std::env::var_os("CAIRN_CCP_PROBLEMS").expect("CAIRN_CCP_PROBLEMS is set");
    let entries = std::fs::read_dir(folder).expect("the folder can be read");
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    assert!(!paths.is_empty(), "the folder holds no problems");

    for path in paths {
        let (name, file) = (path.file_stem().unwrap().display(), ProblemFile::open(&path).unwrap());
        let [convex, coulomb] = [FrictionLaw::Convex, FrictionLaw::Coulomb].map(|law| {
            let mut iteration = Iteration::default();
            (iteration.law, iteration.tolerance) = (law, 1e-4);
            let solution = iteration.solve(&file.problem).unwrap();
            assert!(solution.residual <= 1e-4, "{name}, {law:?}: {:e}", solution.residual);
            solution
        });
        let error = (convex.objective / file.ccp_objective.unwrap() - 1.0).abs();
        println!("{name}: {} and {} sweeps, off by {error:.1e}", convex.sweeps, coulomb.sweeps);
        assert!(error <= 1e-3, "the objective of {name} is off by {error:e}");
    }
}
