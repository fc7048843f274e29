//! The papers' scheme and the export of problems, through the plugin.

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_cairn::ccp;
use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, spawn_scene};
use cairn_scenes::papers::{disks, sliding};
use cairn_scenes::{Run, Scene};

fn app_with(scene: &Scene) -> (App, Entity) {
    let mut app = headless_app(scene.rate, 2);
    let last = *spawn_scene(app.world_mut(), scene).bodies.last().unwrap();
    (app, last)
}

fn position(app: &App, body: Entity) -> Vec3 {
    app.world().get::<Transform>(body).unwrap().translation
}

#[test]
fn the_config_selects_algorithm_1() {
    let (mut app, particle) = app_with(&Scene { paper: None, ..sliding::particle(0.0, 0.001) });
    app.insert_resource(SolverConfig::paper(40));
    let start = position(&app, particle).y;
    let heights = (0..200).map(|_| {
        app.update();
        position(&app, particle).y - start
    });
    assert!((heights.fold(0.0, f32::max) / sliding::hop_height(9.81) - 1.0).abs() < 0.02);
    let stats = app.world().resource::<SolverStats>();
    assert_eq!((stats.substeps, stats.sweeps), (1, 40));
}

#[test]
fn a_planar_scene_runs_as_it_does_in_the_bare_engine() {
    let scene = disks::cannonballs(4, 0.05);
    let ((mut app, top), mut run) = (app_with(&scene), Run::new(&scene));
    for _ in 0..20 {
        app.update();
        run.step();
    }
    assert!(position(&app, top).distance(run.last().pose().position.into()) < 1e-3);
}

#[test]
fn a_system_can_export_a_step() {
    let (mut app, _) = app_with(&disks::cannonballs(2, 0.5));
    let take = |app: &mut App| {
        app.world_mut().run_system_once(|mut recorder: ProblemRecorder| recorder.take()).unwrap()
    };
    app.world_mut().run_system_once(|mut recorder: ProblemRecorder| recorder.request()).unwrap();
    assert!(take(&mut app).is_none());
    app.update();
    let file = take(&mut app).unwrap();
    assert_eq!(file.problem.cones().len(), 5);
    let solution = ccp::Iteration::paper(0).assess(&file.problem, file.impulses.unwrap()).unwrap();
    assert!(solution.residual < 1e-4);
}

#[test]
fn a_bad_scheme_gives_one_error() {
    let mut app = headless_app(60.0, 2);
    app.insert_resource(SolverConfig::paper(0));
    app.update();
    let errors: Vec<_> = app.world_mut().resource_mut::<Messages<PhysicsError>>().drain().collect();
    assert!(matches!(&errors[..], [error] if error.to_string().contains("max_sweeps")));
}
