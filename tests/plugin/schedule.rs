//! The clock, the schedule and the figures.

use std::time::Duration;

use bevy::diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_scenes::hard;

use crate::sim::*;

#[test]
fn physics_pauses_steps_once_and_slows_down() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, LinearVelocity(Vec3::X * 64.0));
    let mut travel = |change: fn(&mut Time<Physics>)| {
        let start = sim.position(ball).x;
        change(&mut sim.world_mut().resource_mut());
        sim.steps(4);
        sim.position(ball).x - start
    };
    assert_eq!(travel(|_| {}), 4.0);
    assert_eq!(travel(|time| time.pause()), 0.0);
    assert_eq!(travel(|time| time.step_once()), 1.0);
    assert_eq!(travel(|time| time.advance_by(Duration::from_secs_f64(1.0 / 32.0))), 2.0);
    assert_eq!(travel(|time| *time = Time::default().with_relative_speed(0.25)), 1.0);
    assert_eq!(travel(|time| time.set_relative_speed(f32::NAN)), 0.0);
    assert_eq!(sim.errors().len(), 1);
}

#[test]
fn forces_do_not_pile_up_while_paused() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, Mass(1.0));
    sim.world_mut().resource_mut::<Time<Physics>>().pause();
    for _ in 0..10 {
        sim.push(ball, |forces| forces.apply_force(Vec3::X * 64.0));
        sim.steps(1);
    }
    sim.push(ball, |forces| forces.apply_force(Vec3::X * 64.0));
    sim.world_mut().resource_mut::<Time<Physics>>().unpause();
    sim.steps(1);
    assert_near(sim.velocity(ball).x, 1.0, 1e-5);
}

#[test]
fn physics_runs_in_a_schedule_of_the_games_choice_with_its_systems_between_the_stages() {
    #[derive(Resource, Default)]
    struct Heights(Vec<f32>);

    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::new(PostUpdate)))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(100)))
        .init_resource::<Heights>();
    let note =
        |position: Single<&Position>, mut heights: ResMut<Heights>| heights.0.push(position.y);
    let between = note.after(PhysicsStepSystems::Assembly).before(PhysicsStepSystems::Solver);
    app.add_systems(PhysicsSchedule, (between, note.in_set(PhysicsStepSystems::Last)));
    let body = app.world_mut().spawn((RigidBody::Kinematic, LinearVelocity(Vec3::Y * 10.0))).id();
    // The first update advances no time.
    app.update();
    app.update();
    assert_eq!(app.world().resource::<Heights>().0, [0.0, 1.0]);
    assert_eq!(app.world().get::<GlobalTransform>(body).unwrap().translation().y, 1.0);
}

#[test]
fn the_figures_describe_the_step_and_costly_ones_come_only_when_asked_for() {
    let mut sim = Sim::of(&hard::tower(10, 1.0, 0.0));
    sim.config().refinement = false;
    sim.run(3.0);
    let stats = sim.stats();
    assert_eq!(
        (stats.bodies, stats.awake_bodies, stats.islands, stats.active_contacts, stats.sweeps),
        (11, 10, 1, 10, 8)
    );
    assert!(stats.accuracy.is_none());

    sim.config().measure_accuracy = true;
    sim.steps(1);
    let accuracy = sim.stats().accuracy.as_ref().unwrap();
    let deepest = sim.poses()[1..]
        .windows(2)
        .map(|pair| 1.0 + pair[0].position.y - pair[1].position.y)
        .fold(0.0, f32::max);
    assert_within_percent(accuracy.deepest_overlap, deepest, 15.0);
    assert_eq!(accuracy.residuals.len(), 8);

    let store = sim.world().resource::<DiagnosticsStore>();
    let value = |path: &'static str| {
        store.get(&DiagnosticPath::new(path)).and_then(|diagnostic| diagnostic.value())
    };
    assert_eq!(value("physics/contacts/active"), Some(10.0));
    assert_eq!(value("physics/accuracy/deepest_overlap"), Some(accuracy.deepest_overlap.into()));
    assert!(value("physics/time/solve").is_some_and(|time| time > 0.0));
}
