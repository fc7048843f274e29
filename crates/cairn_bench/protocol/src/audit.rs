//! Runs the part of the audit that is fair to every engine.
//!
//! Only Cairn has a budget, and each engine reports forces in its own way, so every scene is a
//! structure that runs once, gets all the time it wants, and is judged by its poses. Rapier has no
//! rod, so scenes with rods are left out.

use cairn_audit::{Budget, Edit, Frame, Parameters, Survey, Topic, Trial, Twin};
use cairn_scenes::{JointKind, Pose, Scene};
use serde::{Deserialize, Serialize};

use crate::Engine;

/// Which scenes a runner is to judge.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Request {
    pub seed: u64,
    pub scenes: usize,
}

/// How an engine did on one family, or on all families together.
#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub family: String,
    pub scenes: usize,
    pub share_right: f64,
    pub catastrophes: usize,
}

impl Request {
    /// Audits the engines that `build` makes. Returns one verdict for each family, and last the
    /// verdict on all.
    pub(crate) fn judge(self, build: impl Fn(&Scene) -> Box<dyn Engine> + Sync) -> Vec<Verdict> {
        let has_no_rod = |parameters: &Parameters| {
            Trial::new(parameters).scene.joints.iter().all(|joint| joint.kind != JointKind::Rod)
        };
        let unhurried = |parameters| Parameters {
            budget: Budget::Deterministic,
            twin: Twin::None,
            ..parameters
        };
        let scenes =
            Survey::scenes(self.seed, Topic::Statics.families()).map(unhurried).filter(has_no_rod);
        let survey = Survey::run(&scenes.take(self.scenes).collect::<Vec<_>>(), |parameters| {
            Trial::new(parameters).run(|trial| Audited(build(&trial.scene)))
        });
        let verdicts = survey.rows().map(|(family, tally)| Verdict {
            family: family.into(),
            scenes: tally.scenes,
            share_right: tally.share_right(),
            catastrophes: tally.catastrophes,
        });
        verdicts.collect()
    }
}

/// Adapts a benchmark's engine to the audit's trait.
struct Audited(Box<dyn Engine>);

impl cairn_audit::Engine for Audited {
    fn edit(&mut self, edit: Edit) {
        self.0.edit(edit);
    }

    fn advance(&mut self, frame: &Frame) {
        (0..frame.steps).for_each(|_| self.0.step());
    }

    fn pose(&self, body: usize) -> Pose {
        self.0.pose(body)
    }
}
