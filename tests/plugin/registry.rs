//! What must hold for every type of the plugin, which is found by walking the type registry.

use std::any::TypeId;

use bevy::ecs::component::ComponentId;
use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy::reflect::{ReflectRef, TypeRegistration};
use bevy::world_serialization::serde::WorldDeserializer;
use bevy_cairn::prelude::*;
use serde::de::DeserializeSeed;

use crate::fixtures::catalogue;
use crate::sim::*;

/// Those of the plugin that have this type data.
fn types<D: bevy::reflect::TypeData>(sim: &Sim) -> Vec<TypeRegistration> {
    let registry = sim.world().resource::<AppTypeRegistry>().read();
    let is_own = |it: &&TypeRegistration| it.type_info().type_path().starts_with("bevy_cairn");
    registry.iter().filter(is_own).filter(|it| it.contains::<D>()).cloned().collect()
}

fn components(sim: &Sim) -> Vec<TypeRegistration> {
    let mut all = types::<ReflectComponent>(sim);
    all.retain(|it| !it.contains::<ReflectResource>());
    all
}

fn entities(sim: &mut Sim) -> Vec<Entity> {
    let world = sim.world_mut();
    world.query_filtered::<Entity, Or<(With<Transform>, With<Joint>)>>().iter(world).collect()
}

/// The catalogue in mid-run, and one entity for each component that it lacks.
fn everything() -> Sim {
    let mut sim = Sim::with_assets();
    PhysicsPickingPlugin.build(&mut sim);
    catalogue::spawn(sim.world_mut());
    let first = entities(&mut sim)[0];
    let filter = SpatialQueryFilter::from_excluded_entities([first]);
    let casters = (
        RayCaster::default().with_query_filter(filter.clone()),
        ShapeCaster::default().with_query_filter(filter.clone()),
    );
    sim.spawn((casters, PhysicsPickingFilter(filter), TransformInterpolation, at(0.0, 9.0, 0.0)));
    let rail = FunctionCurve::new(Interval::UNIT, |t| Vec3::new(t, 20.0, 0.0));
    let (rail, cart) = (sim.spawn(JointPath::new(&rail, 2)), sim.cube(0.2, at(0.5, 20.0, 0.0)));
    sim.spawn((PathJoint::new(cart, rail), Transform::default()));
    sim.steps(catalogue::STEPS);
    let (all, registry) = (entities(&mut sim), sim.world().resource::<AppTypeRegistry>().clone());
    for registration in components(&sim) {
        let component = registration.data::<ReflectComponent>().unwrap();
        if !all.iter().any(|&it| component.contains(sim.world().entity(it))) {
            let value =
                registration.data::<ReflectDefault>().expect("the catalogue has it").default();
            let entity = sim.spawn(Transform::default());
            component.insert(&mut sim.edit(entity), value.as_partial_reflect(), &registry.read());
        }
    }
    sim
}

/// The entities in a value, at any depth.
fn entities_in(value: &dyn PartialReflect) -> Vec<Entity> {
    let parts: Vec<_> = match value.reflect_ref() {
        ReflectRef::Struct(it) => (0..it.field_len()).filter_map(|i| it.field_at(i)).collect(),
        ReflectRef::TupleStruct(it) => it.iter_fields().collect(),
        ReflectRef::Tuple(it) => it.iter_fields().collect(),
        ReflectRef::List(it) => it.iter().collect(),
        ReflectRef::Array(it) => it.iter().collect(),
        ReflectRef::Set(it) => it.iter().collect(),
        ReflectRef::Enum(it) => it.iter_fields().map(|field| field.value()).collect(),
        _ => Vec::new(),
    };
    let own = value.try_downcast_ref::<Entity>().copied();
    let mut all: Vec<_> = parts.into_iter().flat_map(entities_in).chain(own).collect();
    all.sort();
    all
}

/// Each component of each original is on its copy, with the same value but for entities, which are the copies'.
fn assert_copied(
    from: &World,
    to: &World,
    map: &EntityHashMap<Entity>,
    components: &[TypeRegistration],
) {
    assert!(components.len() > 70, "only {} components", components.len());
    for registration in components {
        let (name, component) = (
            registration.type_info().type_path(),
            registration.data::<ReflectComponent>().unwrap(),
        );
        let values = map
            .iter()
            .filter_map(|(&old, &new)| Some((component.reflect(from.get_entity(old).ok()?)?, new)));
        assert!(values.clone().count() > 0, "nothing has {name}");
        for (value, new) in values {
            let copy =
                component.reflect(to.entity(new)).unwrap_or_else(|| panic!("{name} is lost"));
            let mut mapped: Vec<_> =
                entities_in(value.as_partial_reflect()).iter().map(|it| map[it]).collect();
            mapped.sort();
            assert_eq!(entities_in(copy.as_partial_reflect()), mapped, "in {name}");
            // A stored shape is built again, and may then differ in its last bits.
            let has_shape = [TypeId::of::<Collider>(), TypeId::of::<ShapeCaster>()]
                .contains(&registration.type_id());
            // A cloned hand forgets how the original moved.
            assert!(
                has_shape
                    || registration.type_id() == TypeId::of::<GrabHand>()
                    || !mapped.is_empty()
                    || copy.reflect_partial_eq(value.as_partial_reflect()) == Some(true),
                "{name} has changed"
            );
        }
    }
}

#[test]
fn every_component_survives_a_scene_as_text_with_its_entities_mapped() {
    let (mut sim, mut other) = (everything(), Sim::with_assets());
    PhysicsPickingPlugin.build(&mut other);
    let (all, registry) = (entities(&mut sim), sim.world().resource::<AppTypeRegistry>().clone());
    let scene = DynamicWorldBuilder::from_world(sim.world(), &registry.read())
        .extract_entities(all.into_iter())
        .build();
    let text = scene.serialize(&registry.read()).unwrap();
    let mut server = other.world().resource::<AssetServer>().clone();
    let reader = WorldDeserializer { type_registry: &registry.read(), load_from_path: &mut server };
    let (scene, mut map) =
        (reader.deserialize(&mut ron::Deserializer::from_str(&text).unwrap()).unwrap(), default());
    (0..500).for_each(|_| _ = other.spawn(()));
    scene.write_to_world(other.world_mut(), &mut map).unwrap();
    assert_copied(sim.world(), other.world(), &map, &components(&sim));

    // The same as a `WorldAsset`, in which each component has also brought those that it requires.
    let asset = WorldAsset::from_dynamic_world(&scene, &registry.read()).unwrap();
    let (mut third, mut map) = (Sim::with_assets(), default());
    asset.write_to_world_with(third.world_mut(), &mut map, &registry).unwrap();
    assert_copied(&asset.world, third.world(), &map, &components(&sim));
    for sim in [&mut sim, &mut other, &mut third] {
        sim.steps(5);
    }
    assert_eq!([other.stats().joints, third.stats().joints], [sim.stats().joints; 2]);
    assert_eq!([other.stats().bodies, third.stats().bodies], [sim.stats().bodies; 2]);
}

#[test]
fn every_component_but_the_id_survives_cloning_with_its_entities_mapped() {
    let mut sim = everything();
    let all = entities(&mut sim);
    let mut map: EntityHashMap<_> = all.iter().map(|&it| (it, sim.spawn(()))).collect();
    let mut cloner = bevy::ecs::entity::EntityCloner::default();
    for &entity in &all {
        cloner.clone_entity_mapped(sim.world_mut(), entity, &mut map);
    }
    let mut cloned = components(&sim);
    cloned.retain(|it| it.type_id() != TypeId::of::<PhysicsId>());
    assert_copied(sim.world(), sim.world(), &map, &cloned);
}

/// What to remove, and at which of the points of the frame.
#[derive(Resource, Default)]
struct Removal(Option<(ComponentId, usize)>);

#[test]
fn removing_any_component_or_resource_at_any_point_of_the_frame_panics_nothing() {
    let mut sim = everything();
    sim.init_resource::<Removal>();
    let mut points = 0;
    let mut remover = || {
        let point = std::mem::replace(&mut points, 0);
        points = point + 1;
        move |world: &mut World| {
            let Some((id, _)) = world.resource_mut::<Removal>().0.take_if(|it| it.1 == point)
            else {
                return;
            };
            if !world.remove_resource_by_id(id) {
                let all: Vec<_> = world
                    .query::<EntityRef>()
                    .iter(world)
                    .filter(|it| it.contains_id(id))
                    .map(|it| it.id())
                    .collect();
                all.into_iter().for_each(|it| {
                    _ = world.get_entity_mut(it).map(|mut it| _ = it.remove_by_id(id))
                });
            }
        }
    };
    for schedule in [First.intern(), Update.intern(), PrePhysicsSchedule.intern()] {
        sim.add_systems(schedule, remover());
    }
    for set in [PhysicsSystems::Prepare, PhysicsSystems::StepSimulation] {
        let next = if set == PhysicsSystems::Prepare {
            PhysicsSystems::StepSimulation
        } else {
            PhysicsSystems::Writeback
        };
        sim.add_systems(FixedPostUpdate, remover().after(set).before(next));
    }
    use PhysicsStepSystems as Step;
    let stages =
        [Step::First, Step::Sync, Step::NarrowPhase, Step::Solver, Step::Finalize, Step::Last];
    for pair in stages.windows(2) {
        sim.add_systems(PhysicsSchedule, remover().after(pair[0]).before(pair[1]));
    }

    let unreflected = [
        TypeId::of::<SolverConfig>(),
        TypeId::of::<SolverStats>(),
        TypeId::of::<PhysicsClock>(),
        TypeId::of::<Time<Physics>>(),
        TypeId::of::<ColliderOf>(),
        TypeId::of::<RigidBodyColliders>(),
        TypeId::of::<RayHits>(),
        TypeId::of::<ShapeHits>(),
    ];
    let bevys = [TypeId::of::<Transform>(), TypeId::of::<ChildOf>(), TypeId::of::<Children>()];
    let all = types::<ReflectComponent>(&sim)
        .iter()
        .map(|it| it.type_id())
        .chain(unreflected)
        .chain(bevys)
        .collect::<Vec<_>>();
    let start = sim.world_mut().snapshot_physics();
    for (type_id, point) in all.into_iter().flat_map(|it| (0..points).map(move |point| (it, point)))
    {
        let id = sim.world().components().get_id(type_id).unwrap();
        sim.insert_resource(Removal(Some((id, point))));
        sim.steps(2);
        assert!(sim.world().resource::<Removal>().0.is_none());
        sim.world_mut().restore_physics(&start);
    }
}

#[test]
fn a_body_that_loses_a_required_component_stays_where_it_is_drawn() {
    let removals: [fn(&mut EntityWorldMut); 6] = [
        |it| _ = it.remove::<LinearVelocity>(),
        |it| _ = it.remove::<AngularVelocity>(),
        |it| _ = it.remove::<Position>(),
        |it| _ = it.remove::<Rotation>(),
        |it| _ = it.remove::<Transform>(),
        |it| _ = it.remove::<ComputedMass>(),
    ];
    for remove in removals {
        let mut sim = Sim::new();
        sim.floor();
        let body = sim.cube(1.0, (Mass(2.0), at(4.0, 3.0, 0.0)));
        sim.steps(6);
        remove(&mut sim.edit(body));
        sim.run(2.0);
        assert_under(sim.position(body).distance(Vec3::new(4.0, 0.5, 0.0)), 5e-3);
        assert_eq!((sim.top(4.0), sim.get::<ComputedMass>(body).value()), (Some(1.0), 2.0));
    }
}

#[test]
fn a_removed_setting_comes_back_with_its_default() {
    let mut sim = Sim::new().weightless();
    let body = sim.cube(1.0, ());
    sim.steps(3);
    sim.world_mut().remove_resource::<Gravity>();
    sim.run(1.0);
    assert_near(sim.velocity(body).y, -G, 1e-3);
}

#[test]
fn a_plugin_without_physics_says_so() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, kit_plugins, PhysicsPickingPlugin)).finish();
    app.world_mut().spawn(leg());
    app.update();
    let errors: Vec<_> = app.world_mut().resource_mut::<Messages<PhysicsError>>().drain().collect();
    assert_eq!(errors.len(), 6);
    assert_eq!(
        errors[0].to_string(),
        "CharacterPlugin: PhysicsPlugins is missing, but must be added to the app too"
    );
}
