//! The experiments on a sliding particle and a sliding bar: Anitescu 2006, section 10.1.

use cairn_scenes::Scene;
use cairn_scenes::papers::sliding::*;

use crate::chart::Chart;
use crate::output::{Outcome, OutputFolder, peak};

/// Recomputes the paper's Table 10.1, beside the printed values.
pub fn table(output: &OutputFolder) -> Outcome {
    let mut chart = Chart::new("Table 10.1", "k, for h = 0.1/2^k", "difference").logarithmic();
    for (k, printed) in (0..).zip(TABLE_10_1) {
        let found = table_row(k);
        println!("  k = {k}: {found:.7e}, printed {printed:.7e}");
        chart.add("printed", [k.into(), printed]);
        chart.add("Cairn", [k.into(), found]);
    }
    output.save("table_10_1", &chart)
}

/// Shows how the convex relaxation lifts a sliding particle, beside the default solver.
pub fn lift_off(output: &OutputFolder) -> Outcome {
    let millimetres = |scene: &Scene, column: usize| -> Vec<_> {
        heights(scene).iter().map(|row| [row[0], 1e3 * row[column]]).collect()
    };
    let by_default = |scene: &Scene| Scene { paper: None, ..scene.clone() };

    let mut hop = Chart::new("A particle that starts in contact", "time, s", "height, mm");
    for h in [0.01, 0.001, 0.0001] {
        let scene = particle(0.0, h);
        let [relaxed, default] = [&scene, &by_default(&scene)].map(|scene| millimetres(scene, 1));
        println!("  h = {h}: hops {:.2} mm, by default {:.2} mm", peak(&relaxed), peak(&default));
        let stride = relaxed.len().div_ceil(200);
        hop.extend(&format!("h = {h}"), relaxed.into_iter().step_by(stride));
        if h == 0.01 {
            hop.extend("default solver", default);
        }
    }
    println!("  in the limit: {:.2} mm", 1e3 * hop_height(9.81));
    output.save("lift_off_hop", &hop)?;

    let scene = particle(0.01 * FRICTION * SPEED, 0.01);
    let mut glide = Chart::new("A particle that starts at hμ|v|", "time, s", "height, mm");
    let (found, expected) = (millimetres(&scene, 1), millimetres(&scene, 2));
    let errors: Vec<_> =
        found.iter().zip(&expected).map(|(a, b)| [a[0], (a[1] - b[1]).abs()]).collect();
    println!("  it glides within {:.0e} mm of hμ|v|", peak(&errors));
    glide.extend("hμ|v|", expected);
    glide.extend("h = 0.01", found);
    glide.extend("default solver", millimetres(&by_default(&scene), 1));
    output.save("lift_off_glide", &glide)
}

/// Shows that the path of Painlevé's bar converges as the step shrinks.
pub fn painleve(output: &OutputFolder) -> Outcome {
    let title = "Painlevé's bar: distance from the exact scheme at k = 9";
    let mut chart = Chart::new(title, "k, for h = 0.1/2^k", "path of the foot, m").logarithmic();
    let step = |k| 0.1 / 2f64.powi(k);
    let limit = foot_path(&exact_bar(step(9)));
    for k in 0..8 {
        let [relaxed, exact] = [bar, exact_bar].map(|scene| foot_path(&scene(step(k))));
        let [error, exact_error] = [&relaxed, &exact].map(|path| distance(path, &limit));
        let between = distance(&relaxed, &exact);
        println!("  k = {k}: {error:.4} m from the limit, {between:.4} m from the exact scheme");
        chart.add("relaxed", [k.into(), error.into()]);
        chart.add("exact, by LCP1", [k.into(), exact_error.into()]);
    }
    output.save("painleve", &chart)
}
