//! Edits that physics must notice in time, however little it looks at the ECS.

use bevy::ecs::entity_disabling::DefaultQueryFilters;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn set_speed(mut bodies: Query<&mut LinearVelocity>) {
    bodies.iter_mut().for_each(|mut velocity| velocity.x += 64.0);
}

fn set_speed_directly(world: &mut World) {
    let mut bodies = world.query::<&mut LinearVelocity>();
    bodies.iter_mut(world).for_each(|mut velocity| velocity.x += 64.0);
}

#[test]
fn an_edit_anywhere_before_the_step_counts_in_that_step() {
    use PhysicsSystems::{Prepare, StepSimulation};
    fn queue(mut commands: Commands) {
        commands.queue(set_speed_directly);
    }
    let places: [fn(&mut App) -> &mut App; 6] = [
        |app| app.add_systems(PrePhysicsSchedule, set_speed),
        |app| app.add_systems(FixedPostUpdate, set_speed.after(Prepare).before(StepSimulation)),
        |app| {
            let between = set_speed_directly.after(Prepare).before(StepSimulation);
            app.add_systems(FixedPostUpdate, between)
        },
        |app| {
            let sync_point = ApplyDeferred.after(Prepare).before(StepSimulation);
            app.add_systems(FixedPostUpdate, (queue.before_ignore_deferred(Prepare), sync_point))
        },
        |app| app.add_systems(PhysicsSchedule, set_speed.in_set(PhysicsStepSystems::First)),
        |app| app.add_systems(PhysicsSchedule, queue.in_set(PhysicsStepSystems::First)),
    ];
    for (index, place) in places.into_iter().enumerate() {
        let mut sim = Sim::new().weightless();
        let ball = sim.ball(0.5, LinearVelocity(Vec3::X * 64.0));
        sim.steps(2);
        place(&mut sim);
        sim.steps(2);
        assert_eq!(sim.position(ball).x, 1.0 + 1.0 + 2.0 + 3.0, "place {index}");
    }
}

#[test]
fn an_edit_within_a_step_by_hand_counts_in_that_step() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, ());
    sim.steps(2);
    sim.add_systems(PhysicsSchedule, set_speed.in_set(PhysicsStepSystems::First));
    sim.world_mut().step_physics(std::time::Duration::from_secs_f64(1.0 / 64.0));
    assert_eq!(sim.position(ball).x, 1.0);
}

#[test]
fn an_observer_of_a_colliders_body_sees_both_sides_and_its_edit_counts_in_that_step() {
    let mut sim = Sim::new().weightless();
    sim.add_observer(
        |new: On<Add, ColliderOf>,
         mut bodies: Query<(&mut LinearVelocity, &RigidBodyColliders)>| {
            let (mut velocity, colliders) = bodies.get_mut(new.entity).unwrap();
            assert_eq!(**colliders, [new.entity]);
            velocity.x = 64.0;
        },
    );
    let ball = sim.ball(0.5, ());
    sim.steps(1);
    assert_eq!(sim.position(ball).x, 1.0);
}

#[test]
fn a_body_lists_its_own_collider_with_those_of_its_children() {
    let mut sim = Sim::new().weightless();
    let body = sim.ball(0.5, ());
    let child = sim.spawn((Collider::sphere(0.5), ChildOf(body)));
    let late = sim.spawn(RigidBody::Dynamic);
    let first = sim.spawn((Collider::sphere(0.5), ChildOf(late)));
    sim.steps(1);
    assert_eq!(**sim.get::<RigidBodyColliders>(body), [body, child]);

    sim.edit(body).remove::<Collider>();
    sim.edit(late).insert(Collider::sphere(0.5));
    sim.steps(1);
    assert_eq!(**sim.get::<RigidBodyColliders>(body), [child]);
    assert_eq!(**sim.get::<RigidBodyColliders>(late), [first, late]);
    assert!(!sim.has::<ColliderOf>(body));
}

#[test]
fn one_edit_among_many_bodies_at_rest_is_noticed_in_any_row() {
    #[derive(Component)]
    #[component(storage = "SparseSet")]
    struct Hidden;

    // A disabling component in a sparse set keeps queries from being read by tables.
    let hide = |app: &mut App| {
        let id = app.world_mut().register_component::<Hidden>();
        app.world_mut().resource_mut::<DefaultQueryFilters>().register_disabling_component(id);
    };
    for mut sim in [Sim::new(), Sim::with((hide, PhysicsPlugins::default()))] {
        let block = |row| (RigidBody::Static, Collider::cuboid(1.0, 1.0, 1.0), at(row, 0.0, 0.0));
        let blocks: Vec<_> = (0..150).map(|row| sim.spawn(block(2.0 * row as f32))).collect();
        sim.steps(2);
        for row in [0, 63, 64, 127, 128, 149] {
            sim.edit(blocks[row]).get_mut::<Transform>().unwrap().translation.y = 1.0;
            sim.steps(1);
            assert_near(sim.top(2.0 * row as f32).unwrap(), 1.5, 1e-4);
            *sim.edit(blocks[row]).get_mut().unwrap() = Collider::cuboid(1.0, 2.0, 1.0);
            sim.steps(1);
            assert_near(sim.top(2.0 * row as f32).unwrap(), 2.0, 1e-4);
        }
    }
}

#[test]
fn a_kinematic_body_that_turns_dynamic_after_a_move_has_its_transform_written() {
    let mut sim = Sim::new();
    let body = sim.spawn((RigidBody::Kinematic, Collider::sphere(0.5)));
    sim.steps(1);
    sim.edit(body).insert(at(0.1, 0.0, 0.0));
    sim.steps(1);
    sim.edit(body).insert(RigidBody::Dynamic);
    sim.run(0.5);
    assert!(sim.position(body).y < -1.0);
    assert_eq!(sim.get::<Transform>(body).translation, sim.get::<Position>(body).0);
}
