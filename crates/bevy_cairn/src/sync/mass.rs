//! A body's mass, from its colliders and the components that stand in for them.

use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyDesc, ColliderRef, Error, MassProperties, Role};

use super::Bridge;
use crate::engine::entity;
use crate::prelude::*;

#[derive(QueryData)]
struct Given {
    mass: Option<&'static Mass>,
    inertia: Option<&'static AngularInertia>,
    center: Option<&'static CenterOfMass>,
    whole_mass: Has<NoAutoMass>,
    whole_inertia: Has<NoAutoAngularInertia>,
    whole_center: Has<NoAutoCenterOfMass>,
    sensor: Has<Sensor>,
}

impl GivenItem<'_, '_> {
    fn says_nothing(&self) -> bool {
        self.mass.is_none() && self.inertia.is_none() && self.center.is_none()
    }

    /// In place of `mass` kilograms that are spread like `form`.
    fn apply(&self, form: MassProperties, mass: f32) -> MassProperties {
        let mass = self.mass.map_or(mass, |given| given.0);
        MassProperties {
            mass,
            center: self.center.map_or(form.center, |given| given.0),
            inertia: self
                .inertia
                .map_or(form.inertia * (mass / form.mass.max(f32::MIN_POSITIVE)), |given| {
                    given.tensor()
                }),
        }
    }
}

#[derive(SystemParam)]
pub(crate) struct Masses<'w, 's> {
    given: Query<'w, 's, Given>,
}

impl Masses<'_, '_> {
    pub(super) fn reconcile(&self, bridge: &mut Bridge, owner: Entity) -> Result<(), Error> {
        let body = bridge.registry.body(owner).and_then(|id| bridge.engine.body(id));
        let Some((body, given)) = body.zip(self.given.get(owner).ok()) else { return Ok(()) };
        let mut desc = body.desc().clone();
        desc.mass = given.mass.map(|mass| mass.0);
        desc.inertia = given.inertia.map(|inertia| inertia.tensor());
        desc.center_of_mass = given.center.map(|center| center.0);

        let is_own = |collider: &ColliderRef| collider.desc().user_data == owner.to_bits();
        let of_child = |collider: ColliderRef| {
            let given = self.given.get(entity(collider.desc().user_data)?).ok()?;
            (!is_own(&collider) && !given.sensor).then_some(given)
        };
        // The engine adds up plain colliders by itself, and refuses a mass that makes no sense.
        let sums = body.colliders().filter_map(of_child).any(|child| {
            !child.says_nothing() || !given.says_nothing() || given.whole_mass || given.whole_center
        });
        if sums && desc.mass.is_none_or(|mass| mass >= 0.0) {
            let (mut own, mut others) = (None, Vec::new());
            for (collider, form) in body.collider_masses() {
                let (desc, mass) = (collider.desc(), form.mass * collider.desc().density);
                if is_own(&collider) && desc.role != Role::Sensor {
                    own = Some(given.apply(form, mass));
                }
                others.extend(
                    of_child(collider).map(|child| child.apply(form, mass).placed(desc.pose)),
                );
            }
            let rest = MassProperties::combined(others.into_iter());
            let own = own.unwrap_or_else(|| given.apply(rest, 0.0));
            if rest.mass > 0.0 {
                add_up(&mut desc, &given, own, rest);
            }
        }
        let id = body.id();
        bridge.engine.set_body(id, desc)
    }
}

/// Fills in what the body's own components, which `desc` holds, do not settle for the whole.
fn add_up(desc: &mut BodyDesc, given: &GivenItem, own: MassProperties, rest: MassProperties) {
    let (total, weighs) = (MassProperties::combined([own, rest].into_iter()), own.mass > 0.0);
    let mass = if given.whole_mass && weighs { own.mass } else { total.mass };
    desc.mass = Some(mass);
    desc.center_of_mass = match desc.center_of_mass {
        Some(center) if given.whole_center || !weighs => Some(center),
        None if given.whole_center && weighs => Some(own.center),
        _ => Some(total.center),
    };
    let whole = desc.inertia.filter(|_| given.whole_inertia || !weighs);
    desc.inertia = whole.or(Some(total.inertia * (mass / total.mass)));
}
