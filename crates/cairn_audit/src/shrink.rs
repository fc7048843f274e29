//! Shrinks a failing scene to a smaller and plainer one, greedily, as property testers do.

use crate::random::round_to_three_digits;
use crate::{Fault, Parameters};

/// The simplest scene that could be reached from a failing one, with a fault at least as severe.
/// `run` judges a scene.
pub fn shrink(
    (mut parameters, mut fault): (Parameters, Fault),
    mut run: impl FnMut(&Parameters) -> Option<Fault>,
) -> (Parameters, Fault) {
    let severity = fault.severity();
    let mut if_still_failing = |simpler: Parameters| {
        Some((simpler, run(&simpler).filter(|fault| fault.severity() >= severity)?))
    };
    loop {
        let before = parameters;
        for simplify in SIMPLIFICATIONS {
            loop {
                let mut simpler = parameters;
                simplify(&mut simpler, &Parameters::simplest(before.family));
                let Some(next) =
                    (simpler != parameters).then(|| if_still_failing(simpler)).flatten()
                else {
                    break;
                };
                (parameters, fault) = next;
            }
        }
        if parameters == before {
            return (parameters, fault);
        }
    }
}

/// Each function moves its first argument a step towards its second, the family's simplest
/// parameters. The steps that make a run cheaper come first.
const SIMPLIFICATIONS: [fn(&mut Parameters, &Parameters); 16] = [
    |it, simplest| (it.copies, it.crowd) = (simplest.copies, simplest.crowd),
    |it, simplest| it.count = (it.count / 2).max(simplest.count),
    |it, simplest| it.count = (it.count * 7 / 8).max(simplest.count),
    |it, _| (it.copies, it.crowd) = (it.copies.div_ceil(2), it.crowd / 2),
    |it, simplest| it.twin = simplest.twin,
    |it, simplest| it.budget = simplest.budget,
    |it, simplest| it.offset = simplest.offset,
    |it, simplest| it.load = simplest.load,
    |it, simplest| (it.tilt, it.heading) = (simplest.tilt, simplest.heading),
    |it, simplest| it.mass_ratio = simplest.mass_ratio,
    |it, simplest| {
        it.mass_ratio = round_to_three_digits(it.mass_ratio / 4.0).max(simplest.mass_ratio)
    },
    |it, simplest| it.size = simplest.size,
    |it, simplest| {
        it.speed = round_to_three_digits(it.speed / 2.0).max(simplest.speed).min(it.speed)
    },
    |it, simplest| it.rate = simplest.rate,
    |it, simplest| it.gravity = simplest.gravity,
    |it, simplest| it.seed = simplest.seed,
];
