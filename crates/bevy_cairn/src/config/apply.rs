//! Copies the settings that the game has changed into each world's engine, and reports bad ones. It
//! also gives the engines and the plugin their threads, and keeps each world's default material.

use bevy::ecs::entity_disabling::Disabled;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::{Error, Executor, Settings};

use super::*;
use crate::collider::SurfaceMaterial;
use crate::engine::Pool;
use crate::error::Faults;
use crate::parallel::Threads;
use crate::worlds::{InWorld, WorldState, Worlds};

/// The last valid default friction and restitution of each world.
#[derive(Resource, Default)]
pub(crate) struct DefaultMaterials(HashMap<InWorld, (Friction, Restitution)>);

impl DefaultMaterials {
    pub fn of(&self, world: InWorld) -> (Friction, Restitution) {
        self.0.get(&world).copied().unwrap_or_default()
    }
}

/// Applies the settings of each world in which any has changed. The default world's are resources.
pub(crate) fn apply(
    (mut worlds, mut materials): (ResMut<Worlds>, ResMut<DefaultMaterials>),
    (mut faults, mut threads): (ResMut<Faults>, ResMut<Threads>),
    (gravity, substeps, sleep): (If<Res<Gravity>>, If<Res<SubstepCount>>, If<Res<TimeToSleep>>),
    (friction, restitution): (If<Res<DefaultFriction>>, If<Res<DefaultRestitution>>),
    (config, measure): (If<Res<SolverConfig>>, Res<MeasureAccuracy>),
    subs: Query<(Entity, Ref<SubWorld>, Ref<WorldSolverConfig>), Allow<Disabled>>,
    mut max_threads: Local<Option<usize>>,
) {
    if config.is_changed() {
        let limit = match config.max_threads {
            Some(0) => Err(Error::invalid("max_threads", 0, "one or more")),
            limit => Ok(limit),
        };
        *max_threads =
            faults.check_setting("SolverConfig::max_threads", limit).unwrap_or(*max_threads);
        *threads = Threads(Pool::new(*max_threads).threads());
        worlds.states.iter_mut().for_each(|it| it.engine.set_executor(Pool::new(*max_threads)));
    }

    let changes = [gravity.is_changed(), substeps.is_changed(), sleep.is_changed()];
    let materials_changed = friction.is_changed() || restitution.is_changed();
    if changes.contains(&true) || materials_changed || config.is_changed() || measure.is_changed() {
        let wanted = SubWorld {
            gravity: gravity.0.0,
            substeps: substeps.0.0,
            time_to_sleep: sleep.0.0,
            friction: friction.0.0,
            restitution: restitution.0.0,
        };
        let measure_accuracy = config.measure_accuracy || measure.0;
        let config = SolverConfig { measure_accuracy, ..config.clone() };
        configure(&mut worlds.states.default, &wanted, &config, &mut materials, &mut faults);
    }
    for (entity, wanted, config) in &subs {
        if (wanted.is_changed() || config.is_changed())
            && let Some(world) = worlds.states.subs.get_mut(&entity)
        {
            world.engine.set_executor(Pool::new(*max_threads));
            configure(world, &wanted, &config, &mut materials, &mut faults);
        }
    }
    if materials.0.len() > worlds.states.subs.len() + 1 {
        materials.0.retain(|&name, _| worlds.states.get(name).is_some());
    }
}

/// Hands each setting to a world by itself, so that a bad one leaves its last good value and does
/// not hold up the others. A new default material marks every collider as dirty.
fn configure(
    world: &mut WorldState,
    wanted: &SubWorld,
    config: &SolverConfig,
    materials: &mut DefaultMaterials,
    faults: &mut Faults,
) {
    let WorldState { name, engine, registry, .. } = world;
    let mut check = |setting, result| faults.check_setting_of(name.entity(), setting, result);
    let mut set = |setting, edit: &dyn Fn(&mut Settings)| {
        let mut settings = engine.settings().clone();
        edit(&mut settings);
        check(setting, engine.set_settings(settings));
    };
    set("Gravity", &|settings| settings.gravity = wanted.gravity);
    set("SubstepCount", &|settings| settings.substeps = wanted.substeps);
    set("TimeToSleep", &|settings| settings.time_to_sleep = wanted.time_to_sleep);
    set("SolverConfig", &|settings| {
        settings.iterations = config.iterations;
        settings.contact_spring = config.contact_spring;
        settings.joint_spring = config.joint_spring;
        settings.max_push_speed = config.max_push_speed;
        settings.refinement_work = if config.refinement { config.refinement_work } else { 0 };
        settings.measure_accuracy = config.measure_accuracy;
        settings.max_simd_level = config.max_simd_level;
        #[cfg(feature = "papers")]
        {
            settings.paper = config.paper;
        }
    });

    let (&SubWorld { friction, restitution, .. }, old) = (wanted, materials.of(*name));
    let rough = SurfaceMaterial::new(friction).for_engine().check();
    let bouncy = SurfaceMaterial { restitution, ..default() }.for_engine().check();
    let new = (
        check("DefaultFriction", rough).map_or(old.0, |()| friction),
        check("DefaultRestitution", bouncy).map_or(old.1, |()| restitution),
    );
    if new != old {
        materials.0.insert(*name, new);
        registry.dirty.extend(registry.colliders.keys());
    }
}
