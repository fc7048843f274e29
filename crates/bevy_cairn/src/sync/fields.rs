//! Makes the engine's fields agree with the entities that have gravity, wind or water, each time
//! physics runs. It reads those components and the hierarchy, writes the engine and the registry of
//! its ids, and reports bad input as faults. Fields are few, and any ancestor may move one, so all
//! are handed over each time, without change detection.

use bevy::prelude::*;
use cairn_physics::{Error, FieldDesc, FieldId, Shape};

use super::{Hierarchy, Simulation, Simulations};
use crate::collider::CollisionLayers;
use crate::engine::Engine;
use crate::error::FaultKind;
use crate::field::{FieldRegion, GravityField, Water, WaveFunction, Wind};
use crate::registry::{FieldEntry, Ids};

/// The components of an entity that has one or more fields.
type Owner = (
    Entity,
    AnyOf<(&'static GravityField, &'static Wind, &'static Water)>,
    Option<&'static WaveFunction>,
    (Option<&'static FieldRegion>, Option<&'static CollisionLayers>),
);

/// Adds, updates and removes fields. An entity's first fault is reported, and only what is at fault is
/// left out.
pub(crate) fn apply_fields(
    mut sims: Simulations,
    owners: Query<Owner>,
    hierarchy: Hierarchy,
    ids: Ids,
) {
    let all = owners.iter().map(|(entity, ..)| entity);
    sims.register(all, &ids, |registry| &mut registry.fields);
    sims.for_each_thawed(|sim| apply_in_world(sim, &owners, &hierarchy));
}

fn apply_in_world(sim: &mut Simulation, owners: &Query<Owner>, hierarchy: &Hierarchy) {
    let mut entries = std::mem::take(&mut sim.registry.fields);
    entries.retain(|&entity, entry| {
        let owner = owners.get(entity).ok().filter(|_| sim.owns(entity));
        let Some((_, (gravity, wind, water), function, (region, layers))) = owner else {
            entry.ids.into_iter().flatten().for_each(|id| sim.engine.remove_field(id));
            if !owners.contains(entity) {
                sim.faults.clear(entity, FaultKind::Field);
            }
            return false;
        };
        let pose = hierarchy.world_pose(entity, sim.locator());
        let region = region
            .map(|it| entry.stretched(it.0.0.clone()?, hierarchy.in_world(entity).stretch))
            .transpose();
        let describe = |effect| {
            let mut desc = FieldDesc::new(effect);
            (desc.pose, desc.region) = (pose, region.clone()?);
            desc.layers = layers.map_or(desc.layers, |layers| layers.for_engine());
            Ok(desc)
        };
        let effects = [
            gravity.map(GravityField::for_engine),
            wind.map(Wind::for_engine),
            water.map(|water| water.for_engine(function)),
        ];
        let results = entry
            .ids
            .iter_mut()
            .zip(effects)
            .map(|(id, effect)| apply(sim.engine, id, effect.map(describe)));
        let result = results.fold(Ok(()), Result::and);
        sim.faults.check(entity, FaultKind::Field, result);
        true
    });
    sim.registry.fields = entries;
}

/// Adds or updates the engine's field `id` from `desc`. If `desc` is `None` or invalid, the field
/// is removed. `id` is left as the field that the engine then has.
fn apply(
    engine: &mut Engine,
    id: &mut Option<FieldId>,
    desc: Option<Result<FieldDesc, Error>>,
) -> Result<(), Error> {
    let place = |desc: Result<_, Error>| match *id {
        Some(id) => engine.set_field(id, desc?).map(|()| id),
        None => engine.add_field(desc?),
    };
    let placed = desc.map(place).transpose();
    let new = placed.as_ref().ok().copied().flatten();
    if let Some(old) = std::mem::replace(id, new).filter(|_| new.is_none()) {
        engine.remove_field(old);
    }
    placed.map(drop)
}

impl FieldEntry {
    /// A shape under the entity's scale, mirror and shear. The last result is kept, since stretching
    /// may mean building a hull.
    fn stretched(&mut self, shape: Shape, stretch: Mat3) -> Result<Shape, Error> {
        let source = (shape, stretch);
        match self.region.as_ref().filter(|(known, _)| *known == source) {
            Some((_, region)) => Ok(region.clone()),
            None => {
                source.0.stretched(stretch).inspect(|it| self.region = Some((source, it.clone())))
            }
        }
    }
}
