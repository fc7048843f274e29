//! Works out a body's mass, inertia and centre of mass from its colliders and from the components
//! that override them. `reconcile` calls it once the colliders are in the engine. It reads those
//! components, and writes the body's description in the engine, where a value of `None` leaves the
//! engine to sum the colliders itself.

use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyDesc, ColliderRef, Error, MassProperties, Role};

use super::Simulation;
use crate::body::{
    AngularInertia, CenterOfMass, Mass, NoAutoAngularInertia, NoAutoCenterOfMass, NoAutoMass,
};
use crate::collider::Sensor;
use crate::engine::entity;

/// The components on a body or a collider that override the mass of that entity's collider. Each
/// `NoAuto…` marker on a body keeps the colliders on its descendants out of one property.
#[derive(QueryData)]
struct MassComponents {
    mass: Option<&'static Mass>,
    inertia: Option<&'static AngularInertia>,
    center: Option<&'static CenterOfMass>,
    no_auto_mass: Has<NoAutoMass>,
    no_auto_inertia: Has<NoAutoAngularInertia>,
    no_auto_center: Has<NoAutoCenterOfMass>,
    sensor: Has<Sensor>,
}

impl MassComponentsItem<'_, '_> {
    /// Whether these components override nothing.
    fn is_empty(&self) -> bool {
        self.mass.is_none() && self.inertia.is_none() && self.center.is_none()
    }

    /// The mass properties of a collider of `mass` kilograms that are distributed as in `shape`,
    /// with these components overriding them.
    fn apply(&self, shape: MassProperties, mass: f32) -> MassProperties {
        let mass = self.mass.map_or(mass, |components| components.0);
        MassProperties {
            mass,
            center: self.center.map_or(shape.center, |components| components.0),
            inertia: self
                .inertia
                .map_or(shape.inertia * (mass / shape.mass.max(f32::MIN_POSITIVE)), |components| {
                    components.tensor()
                }),
        }
    }
}

/// What reconciling a body's mass reads of the ECS.
#[derive(SystemParam)]
pub(crate) struct Masses<'w, 's> {
    components: Query<'w, 's, MassComponents>,
}

impl Masses<'_, '_> {
    /// Sets the mass, inertia and centre of mass of the body on `owner`, where they differ from the
    /// sum over its colliders.
    pub(super) fn reconcile(&self, sim: &mut Simulation, owner: Entity) -> Result<(), Error> {
        let body = sim.registry.body(owner).and_then(|id| sim.engine.body(id));
        let Some((body, components)) = body.zip(self.components.get(owner).ok()) else {
            return Ok(());
        };
        let mut desc = body.desc().clone();
        desc.mass = components.mass.map(|mass| mass.0);
        desc.inertia = components.inertia.map(|inertia| inertia.tensor());
        desc.center_of_mass = components.center.map(|center| center.0);

        let is_own = |collider: &ColliderRef| collider.desc().user_data == owner.to_bits();
        // The mass components of a collider on a descendant, unless it is a sensor.
        let of_child = |collider: ColliderRef| {
            let components = self.components.get(entity(collider.desc().user_data)?).ok()?;
            (!is_own(&collider) && !components.sensor).then_some(components)
        };
        // The engine adds up colliders by itself, but knows nothing of the components. So the sum
        // is made here if the body has colliders on descendants and there is any override. A
        // negative or NaN `Mass` is passed on as it is, for the engine to refuse.
        let must_sum = body.colliders().filter_map(of_child).any(|child| {
            !child.is_empty()
                || !components.is_empty()
                || components.no_auto_mass
                || components.no_auto_center
        });
        if must_sum && desc.mass.is_none_or(|mass| mass >= 0.0) {
            let (mut own, mut others) = (None, Vec::new());
            // `shape` is the collider's mass properties at a density of one, in its own frame.
            for (collider, shape) in body.collider_masses() {
                let (desc, mass) = (collider.desc(), shape.mass * collider.desc().density);
                if is_own(&collider) && desc.role != Role::Sensor {
                    own = Some(components.apply(shape, mass));
                }
                others.extend(
                    of_child(collider).map(|child| child.apply(shape, mass).placed(desc.pose)),
                );
            }
            let rest = MassProperties::combined(others.into_iter());
            // The `Mass` of a body with no collider of its own is distributed like the rest.
            let own = own.unwrap_or_else(|| components.apply(rest, 0.0));
            if rest.mass > 0.0 {
                combine(&mut desc, &components, own, rest);
            }
        }
        let overrides = |desc: &BodyDesc| (desc.mass, desc.inertia, desc.center_of_mass);
        if overrides(&desc) == overrides(body.desc()) {
            return Ok(());
        }
        let id = body.id();
        sim.engine.set_body(id, desc)
    }
}

/// Sets the whole body's mass properties in `desc`, which comes with the values of the body's own
/// components. `own` is the mass on the body's entity, and `rest` is the mass of the colliders on
/// its descendants, both in the body's frame. If the entity has no mass of its own, its
/// `CenterOfMass` and `AngularInertia` stand for the whole body.
fn combine(
    desc: &mut BodyDesc,
    components: &MassComponentsItem,
    own: MassProperties,
    rest: MassProperties,
) {
    let (total, has_own_mass) = (MassProperties::combined([own, rest].into_iter()), own.mass > 0.0);
    let mass = if components.no_auto_mass && has_own_mass { own.mass } else { total.mass };
    desc.mass = Some(mass);
    desc.center_of_mass = match desc.center_of_mass {
        Some(center) if components.no_auto_center || !has_own_mass => Some(center),
        None if components.no_auto_center && has_own_mass => Some(own.center),
        _ => Some(total.center),
    };
    let whole = desc.inertia.filter(|_| components.no_auto_inertia || !has_own_mass);
    desc.inertia = whole.or(Some(total.inertia * (mass / total.mass)));
}
