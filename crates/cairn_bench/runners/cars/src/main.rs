//! Times 200 cars that drive in circles, on one thread: Cairn's vehicles through the plugin, and
//! Rapier's ray-cast vehicles without Bevy. The two engines take turns, a second at a time.

use std::time::Duration;

use bench_protocol::timed;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use rapier3d::control::{DynamicRayCastVehicleController, WheelTuning};
use rapier3d::prelude as rapier;

const CARS: usize = 200;
const RATE: u32 = 60;
const SECONDS: usize = 10;

const MASS: f32 = 1200.0;
const SIZE: [f32; 3] = [1.5, 0.5, 3.8];
const RADIUS: f32 = 0.35;
/// The x and z of each wheel. The front two steer.
const WHEELS: [[f32; 2]; 4] = [[-0.85, -1.3], [0.85, -1.3], [-0.85, 1.3], [0.85, 1.3]];
const STEERING: f32 = 0.3;
/// The torque on each wheel, in N·m.
const TORQUE: f32 = 60.0;

fn place(car: usize) -> [f32; 3] {
    [(car % 15) as f32 * 30.0 - 210.0, 0.55, (car / 15) as f32 * 30.0 - 210.0]
}

/// A function that takes a step, and returns the first car's speed.
type Stepper = Box<dyn FnMut() -> f32>;

fn cairn() -> Stepper {
    let mut app = App::new();
    let pools =
        TaskPoolPlugin { task_pool_options: bevy::app::TaskPoolOptions::with_num_threads(1) };
    app.add_plugins((
        MinimalPlugins.set(pools),
        TransformPlugin,
        PhysicsPlugins::default(),
        VehiclePlugin,
    ));
    app.insert_resource(PhysicsBudget::deterministic());
    let world = app.world_mut();
    world.resource_mut::<SolverConfig>().max_threads = Some(1);
    world.spawn((Collider::cuboid(600.0, 2.0, 600.0), Transform::from_xyz(0.0, -1.0, 0.0)));
    let mut controls = Vehicle::default();
    (controls.throttle, controls.steering) = (1.0, 1.0);
    let wheels = WHEELS.map(|[x, z]| {
        let wheel = Wheel::new(vec3(x, 0.0, z), RADIUS).with_drive(TORQUE);
        wheel.with_steering(if z < 0.0 { STEERING } else { 0.0 })
    });
    let spawn = |car| {
        let body = (controls, Collider::cuboid(SIZE[0], SIZE[1], SIZE[2]), Mass(MASS));
        let children = Children::spawn(SpawnIter(wheels.into_iter()));
        world.spawn((body, Transform::from_translation(place(car).into()), children)).id()
    };
    let cars: Vec<_> = (0..CARS).map(spawn).collect();
    Box::new(move || {
        app.world_mut().step_physics(Duration::from_secs(1) / RATE);
        app.world().get::<LinearVelocity>(cars[0]).map_or(f32::NAN, |it| it.length())
    })
}

fn rapier() -> Stepper {
    use rapier::{ColliderBuilder, RigidBodyBuilder, Vector};
    let (mut world, dt) = (rapier::PhysicsWorld::new(), (RATE as f32).recip());
    world.integration_parameters.dt = dt;
    world.insert(
        RigidBodyBuilder::fixed().translation(Vector::NEG_Y),
        ColliderBuilder::cuboid(300.0, 1.0, 300.0),
    );
    // Rapier's springs are given for each kilogram of the chassis.
    let tuning = WheelTuning {
        suspension_stiffness: 30_000.0 / MASS,
        suspension_compression: 3_000.0 / MASS,
        suspension_damping: 3_000.0 / MASS,
        ..WheelTuning::default()
    };
    let spawn = |car| {
        let collider =
            ColliderBuilder::cuboid(SIZE[0] / 2.0, SIZE[1] / 2.0, SIZE[2] / 2.0).mass(MASS);
        let (body, _) =
            world.insert(RigidBodyBuilder::dynamic().translation(place(car).into()), collider);
        let mut controller = DynamicRayCastVehicleController::new(body);
        controller.index_forward_axis = 2;
        for [x, z] in WHEELS {
            let wheel = controller.add_wheel(
                Vector::new(x, 0.0, z),
                Vector::NEG_Y,
                Vector::X,
                0.3,
                RADIUS,
                &tuning,
            );
            (wheel.engine_force, wheel.steering) =
                (TORQUE / RADIUS, if z < 0.0 { STEERING } else { 0.0 });
        }
        controller
    };
    let mut cars: Vec<_> = (0..CARS).map(spawn).collect();
    Box::new(move || {
        for car in &mut cars {
            let filter = rapier::QueryFilter::default().exclude_rigid_body(car.chassis);
            let dispatcher = world.narrow_phase.query_dispatcher();
            let queries = world.broad_phase.as_query_pipeline_mut(
                dispatcher,
                &mut world.bodies,
                &mut world.colliders,
                filter,
            );
            car.update_vehicle(dt, queries);
        }
        world.step();
        world.bodies[cars[0].chassis].linvel().length()
    })
}

fn main() {
    let mut engines = [("Cairn", cairn()), ("Rapier", rapier())]
        .map(|(name, step)| (name, step, Vec::new(), 0.0));
    for _ in 0..SECONDS {
        for (_, step, times, speed) in &mut engines {
            times.extend((0..RATE).map(|_| timed(|| *speed = step())));
        }
    }
    for (name, _, mut times, speed) in engines {
        times.sort();
        let median = times[times.len() / 2].as_secs_f64() * 1e3;
        println!("{name}: {median:.3} ms in the median step, and the cars end at {speed:.1} m/s");
    }
}
