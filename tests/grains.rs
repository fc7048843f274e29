//! Grains through the plugin. All but the first test need an adapter, which may be a software one:
//! `cargo test --features grains --test grains -- --include-ignored`.

use std::time::Duration;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::renderer::{RenderDevice, RenderQueue, WgpuWrapper};
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_grains::Gpu;

fn app(grains: Grains) -> App {
    let mut app = cairn_examples::headless_app_with(60.0, 1, GrainsPlugin::default());
    app.insert_resource(grains);
    app
}

fn gravel() -> Grains {
    Grains::default().with_capacity(4096)
}

fn grains(app: &mut App) -> Mut<'_, Grains> {
    app.world_mut().resource_mut()
}

/// Takes steps, waiting for the GPU after each. Returns the errors.
fn run(app: &mut App, steps: usize) -> Vec<String> {
    let mut errors = Vec::new();
    for _ in 0..steps {
        app.update();
        grains(app).wait();
        let mut messages = app.world_mut().resource_mut::<Messages<PhysicsError>>();
        errors.extend(messages.drain().map(|error| error.to_string()));
    }
    errors
}

fn copy(app: &mut App) -> Vec<Grain> {
    grains(app).request_copy();
    run(app, 1);
    grains(app).take_copy().unwrap()
}

/// Half a second gives one error with these words in it, and a ball falls all the while.
#[track_caller]
fn assert_one_error(app: &mut App, words: &str) {
    let ball = app
        .world_mut()
        .spawn((RigidBody::Dynamic, Collider::sphere(0.1), Transform::from_xyz(9.0, 9.0, 0.0)))
        .id();
    let errors = run(app, 30);
    assert!(errors.len() == 1 && errors[0].contains(words), "{errors:?}");
    assert!((app.world().get::<LinearVelocity>(ball).unwrap().y + 0.5 * 9.81).abs() < 1e-3);
}

#[test]
fn without_an_adapter_there_is_one_error_and_bodies_run_on() {
    // The test runs itself again, with no backend for wgpu to choose from.
    if std::env::var("WGPU_BACKEND").as_deref() == Ok("noop") {
        return assert_one_error(&mut app(gravel()), "Grains: the GPU adapter is missing");
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.arg("without_an_adapter").env("WGPU_BACKEND", "noop").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_it_is_with_too_many_grains_and_with_a_lost_device() {
    assert_one_error(&mut app(gravel().with_capacity(u32::MAX)), "grain capacity");

    let (mut app, Gpu { device, queue }) = (app(gravel()), Gpu::request().unwrap());
    app.insert_resource(RenderDevice::from(device.clone()));
    app.insert_resource(RenderQueue(WgpuWrapper::new(queue).into()));
    app.world_mut().spawn(GrainEmitter::new(Vec2::splat(0.2), 100.0));
    assert!(run(&mut app, 5).is_empty());
    device.destroy();
    assert_one_error(&mut app, "GPU device");
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_bad_emitter_is_named_once_and_the_others_pour_on() {
    let mut app = app(gravel());
    let down = GrainSource { velocity: Vec3::NEG_Y, ..default() };
    app.world_mut().spawn((GrainEmitter::new(Vec2::splat(0.3), 600.0), down));
    app.world_mut().spawn((Name::new("spout"), GrainEmitter::new(Vec2::NAN, 100.0)));
    assert_one_error(&mut app, "\"spout\": region size");
    assert_eq!(grains(&mut app).stats().unwrap().count, 300);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn grains_are_filled_counted_weighed_paused_and_drained() {
    let mut app = app(gravel());
    let world = app.world_mut();
    let [ground, tray] = [RigidBody::Static, RigidBody::Dynamic]
        .map(|kind| world.spawn((kind, GravityScale(0.0))).id());
    world.spawn((
        ChildOf(tray),
        Collider::cuboid(4.0, 0.1, 4.0),
        Transform::from_xyz(0.0, -0.05, 0.0),
    ));
    let scale = world.spawn((Joint::fixed(ground, tray), JointForces::default())).id();
    let place = Transform::from_xyz(0.0, 0.06, 0.0);
    let source = GrainSource { radii: Some(0.01..=0.01), ..default() };
    let fill = world
        .spawn((GrainFill(Vec3::splat(0.11)), GrainSensor(Vec3::splat(4.0)), source, place))
        .id();
    assert!(run(&mut app, 90).is_empty());
    assert!(app.world().get::<GrainFill>(fill).is_none());
    assert_eq!(app.world().get(fill), Some(&GrainCount(125)));
    let weight = 125.0 * 2500.0 * Sphere::new(0.01).volume() * 9.81;
    assert!(
        (app.world().get::<JointForces>(scale).unwrap().force().length() / weight - 1.0).abs()
            < 0.02
    );

    let before = copy(&mut app)[0].position;
    MoveOrigin(bevy::math::DVec3::X * 50.0).apply(app.world_mut());
    assert!(copy(&mut app)[0].position.distance(before - Vec3::X * 50.0) < 0.01);

    let sink = app.world_mut().spawn(GrainSink(Vec3::splat(200.0))).id();
    app.world_mut().resource_mut::<Time<Physics>>().pause();
    run(&mut app, 3);
    assert_eq!(app.world().get(sink), Some(&GrainCount(0)));
    app.world_mut().resource_mut::<Time<Physics>>().unpause();
    run(&mut app, 3);
    assert_eq!([sink, fill].map(|it| app.world().get::<GrainCount>(it).unwrap().0), [125, 0]);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn only_a_strict_budget_cuts_substeps() {
    let substeps_under = |budget| {
        let mut app = app(Grains::default().with_capacity(64));
        app.insert_resource::<PhysicsBudget>(budget);
        run(&mut app, 4);
        grains(&mut app)
            .stats()
            .map(|it| (it.gpu_time.is_some(), it.substeps, it.cut_substeps))
            .unwrap()
    };
    let (has_timestamps, full, cut) = substeps_under(PhysicsBudget::default());
    let halved = if has_timestamps { full / 2 } else { 0 };
    assert_eq!(cut, 0);
    assert_eq!(
        substeps_under(PhysicsBudget::strict(Duration::from_nanos(1))),
        (has_timestamps, full - halved, halved)
    );
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_late_frame_queues_a_tenth_of_a_second_for_the_gpu_and_drops_the_rest() {
    let mut app = app(gravel());
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(10)).update();
    let budget = app.world().resource::<SolverStats>().budget;
    assert_eq!(
        (budget.steps, budget.cut_steps, grains(&mut app).stats().unwrap().steps),
        (7, 3, 0)
    );
    grains(&mut app).wait();
    assert_eq!(grains(&mut app).stats().unwrap().steps, 7);
}

#[derive(Resource)]
struct Picture(Image);

#[test]
#[ignore = "needs a GPU adapter"]
fn a_grain_is_drawn_lit_and_casts_a_shadow() {
    let render = RenderPlugin { synchronous_pipeline_compilation: true, ..default() };
    let window = WindowPlugin {
        primary_window: None,
        exit_condition: bevy::window::ExitCondition::DontExit,
        ..default()
    };
    let plugins = DefaultPlugins.set(render).set(window).disable::<bevy::log::LogPlugin>();
    #[cfg(feature = "gallery")]
    let plugins = plugins.disable::<bevy::winit::WinitPlugin>();
    let mut app = App::new();
    app.add_plugins((plugins, PhysicsPlugins::default(), GrainsPlugin::default()))
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .insert_resource(Gravity(Vec3::ZERO))
        .insert_resource(Grains::new(0.5..=0.5).with_capacity(2000).around(Vec3::X * 30.0));
    app.finish();
    app.cleanup();

    // Seen from above, the grain is in the middle, and its shadow a quarter of the picture to the right.
    grains(&mut app).add([Grain { color: [255, 0, 0, 255], ..Grain::new(Vec3::Y * 1.5, 0.5) }]);
    let world = app.world_mut();
    let target =
        world.add_asset(Image::new_target_texture(64, 64, TextureFormat::Rgba8UnormSrgb, None));
    let floor = (
        Mesh3d(world.add_asset(Cuboid::new(9.0, 0.01, 9.0))),
        MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::WHITE)),
    );
    world.spawn(floor);
    let sun = DirectionalLight { shadow_maps_enabled: true, illuminance: 3000.0, ..default() };
    world.spawn((sun, Transform::from_xyz(-1.0, 1.0, 0.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let view = Transform::from_xyz(0.0, 7.2, 0.0).looking_at(Vec3::ZERO, Vec3::NEG_Z);
    let prepasses = (DepthPrepass, NormalPrepass, MotionVectorPrepass, Msaa::Off);
    world.spawn((
        Camera3d::default(),
        Tonemapping::None,
        RenderTarget::from(target.clone()),
        prepasses,
        view,
    ));
    assert!(run(&mut app, 10).is_empty());
    let keep = |shot: On<ScreenshotCaptured>, mut commands: Commands| {
        commands.insert_resource(Picture(shot.image.clone()))
    };
    app.world_mut().spawn(Screenshot::image(target)).observe(keep);
    for _ in 0..1000 {
        if !app.world().contains_resource::<Picture>() {
            run(&mut app, 1);
        }
    }

    let pixel = |x| app.world().resource::<Picture>().0.get_color_at(x, 32).unwrap().to_linear();
    let [floor, lit, unlit, shadow] = [12, 28, 37, 48].map(pixel);
    assert!(
        lit.red > 3.0 * lit.green && lit.red > 2.0 * unlit.red && unlit.red > unlit.green,
        "{lit:?} {unlit:?}"
    );
    assert!(shadow.green < 0.3 * floor.green, "{shadow:?} {floor:?}");
}
