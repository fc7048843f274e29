//! Fuzzes problem files: each is refused, or can be solved and written back.
//!
//! ```sh
//! cargo fuzz run --fuzz-dir crates/cairn_fuzz -O -s none problem_file
//! ```

#![no_main]

use cairn_ccp::{Iteration, ProblemFile};
use cairn_fuzz::{Splice, spliced};

/// The valid file that the fuzzer changes.
const FILE: &str = r#"{"version":1,"contacts":2,"mu":[0.5,0],"bounds":[[null,2],[0,null]],
"q":[-1,2,0,-3,0,1e3,0.5,-2],"impulses":[1,0,0,3,0,0,0,2],"ccp_objective":-7,
"w":{"rows":[0,1,2,3,4,5,6,7,0,3],"cols":[0,1,2,3,4,5,6,7,3,0],"values":[2,1,1,2,1,1,1,1,-1,-1]}}"#;

libfuzzer_sys::fuzz_target!(|splices: Vec<Splice>| {
    let Ok(file) = ProblemFile::read(&spliced(FILE.as_bytes(), &splices)[..]) else { return };
    for mut iteration in [Iteration::default(), Iteration::paper(5)] {
        iteration.max_sweeps = 5;
        _ = iteration.solve(&file.problem);
    }
    let mut written = Vec::new();
    file.write(&mut written).expect("what was read can be written");
    let again = ProblemFile::read(&written[..]).expect("what was written can be read");
    assert_eq!(again.problem.cones().len(), file.problem.cones().len());
});
