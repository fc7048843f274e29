//! Builds a [`Trial`] from parameters, and decides whether its twin is a fair test. A twin is a
//! second run that must have the same outcome. The `judge` module runs the trial.

use std::ops::Range;
use std::sync::Arc;

use cairn_scenes::{BodyKind, Scene};

use crate::plan::Plan;
use crate::staging::Staging;
use crate::{Budget, Frame, Parameters, Topic, Twin};

/// A scene, what happens to it, and what must come of it.
#[derive(Clone)]
pub struct Trial {
    /// The bodies and joints at the start.
    pub scene: Scene,
    /// How much time the engine gets.
    pub budget: Budget,
    /// The run, frame by frame.
    pub frames: Vec<Frame>,
    /// The run in the family's own frame and units, which the twin shares.
    pub(crate) plan: Arc<Plan>,
    /// How the plan is set in the world.
    pub(crate) staging: Staging,
    /// How the second run differs from this one.
    pub(crate) twin: Twin,
}

impl Trial {
    /// Builds the trial that these parameters describe.
    ///
    /// # Panics
    ///
    /// If their family is of [`Topic::Kit`].
    pub fn new(parameters: &Parameters) -> Self {
        let (plan, staging) = (Plan::new(parameters), Staging::new(parameters));
        let twin = match parameters.twin {
            // A bystander uses some of a time budget, so the result may rightly differ.
            Twin::Bystander if parameters.budget != Budget::Deterministic => Twin::None,
            // A body that topples or rattles may have slept before, and then takes another path.
            Twin::Sleep if plan.laws.chaotic && parameters.family.topic() != Topic::Motion => {
                Twin::None
            }
            Twin::Bystander | Twin::Sleep => parameters.twin,
            // A pull, a central force, is towards a fixed point, and is applied once a step.
            Twin::Moving | Twin::Finer if plan.scene.bodies.iter().any(|it| it.pull.is_some()) => {
                Twin::None
            }
            // The remaining twins change the rounding, which chaos amplifies.
            _ if plan.laws.chaotic => Twin::None,
            twin => twin,
        };
        Self::staged(Arc::new(plan), staging, parameters.budget, twin)
    }

    fn staged(plan: Arc<Plan>, staging: Staging, budget: Budget, twin: Twin) -> Self {
        Self {
            scene: staging.scene(&plan),
            budget,
            frames: staging.frames(&plan),
            plan,
            staging,
            twin,
        }
    }

    /// The second run, if the trial has one.
    pub(crate) fn twin(&self) -> Option<Self> {
        let budget = if self.twin == Twin::Finer { Budget::Deterministic } else { self.budget };
        let staging = self.staging.twin(self.twin);
        (self.twin != Twin::None)
            .then(|| Self::staged(self.plan.clone(), staging, budget, Twin::None))
    }

    /// The length of one body in metres, by which errors are measured.
    pub(crate) fn size(&self) -> f32 {
        self.staging.units.length
    }

    /// The indices of the bodies in each copy of the structure or mechanism, supports included.
    pub(crate) fn copies(&self) -> impl Iterator<Item = Range<usize>> {
        self.plan.instances.iter().map(|instance| instance.bodies.clone())
    }

    /// The dynamic bodies of each copy.
    pub(crate) fn dynamic_bodies(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let is_dynamic = |&body: &usize| self.scene.bodies[body].kind == BodyKind::Dynamic;
        self.copies().map(move |bodies| bodies.filter(is_dynamic))
    }
}
