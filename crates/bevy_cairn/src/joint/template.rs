//! Lets a scene that is written with Bevy's `bsn!` macro give a joint's bodies by name. When the
//! scene is spawned, the names become entities, and the template builds an ordinary [`Joint`].

use std::sync::Arc;

use bevy::ecs::template::{EntityTemplate, FromTemplate, Template, TemplateContext};
use bevy::prelude::*;

use super::Joint;

/// A [`Joint`] whose bodies are names in a `bsn!` scene.
///
/// ```text
/// Joint::spherical(#Hip, #Thigh)
/// Joint::between(#Frame, #Door, hinge) // hinge = |a, b| Joint::revolute(a, b).with_hinge_axis(Vec3::Y)
/// ```
pub struct JointTemplate {
    /// The first body.
    pub body1: EntityTemplate,
    /// The second body.
    pub body2: EntityTemplate,
    make: Arc<dyn Fn(Entity, Entity) -> Joint + Send + Sync>,
}

macro_rules! constructors {
    ($($name:ident)*) => {$(
        #[doc = concat!("As [`Joint::", stringify!($name), "`].")]
        pub fn $name(body1: impl Into<EntityTemplate>, body2: impl Into<EntityTemplate>) -> Self {
            Self::between(body1, body2, Joint::$name)
        }
    )*};
}

impl JointTemplate {
    /// The joint that `make` returns for the two bodies.
    pub fn between(
        body1: impl Into<EntityTemplate>,
        body2: impl Into<EntityTemplate>,
        make: impl Fn(Entity, Entity) -> Joint + Send + Sync + 'static,
    ) -> Self {
        Self { body1: body1.into(), body2: body2.into(), make: Arc::new(make) }
    }

    constructors!(fixed revolute prismatic spherical distance generic);
}

impl Default for JointTemplate {
    fn default() -> Self {
        Self::fixed(EntityTemplate::None, EntityTemplate::None)
    }
}

impl Template for JointTemplate {
    type Output = Joint;

    fn build_template(&self, context: &mut TemplateContext) -> Result<Joint> {
        Ok((self.make)(self.body1.build_template(context)?, self.body2.build_template(context)?))
    }

    fn clone_template(&self) -> Self {
        Self { make: self.make.clone(), ..*self }
    }
}

impl FromTemplate for Joint {
    type Template = JointTemplate;
}
