//! Laws that hold in any scene, on random ones.

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{BodyRef, Pose};
use cairn_scenes::{Body, Geometry, JointKind, Run, Scene};
use fastrand::Rng;

const CASES: u64 = 40;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

/// Eight bodies, clear of each other, that head for the point 3 m up. Some are joined.
fn cluster(mut scene: Scene, rng: &mut Rng) -> Scene {
    let first = scene.bodies.len();
    for corner in 0..8 {
        let [a, b, c] = (vector(rng) * 0.2 + 0.6).to_array();
        let geometry = match rng.usize(..6) {
            0 => Geometry::Ball(0.7 * a),
            1 => Geometry::Box(Vec3::new(a, b, c)),
            2 => Geometry::Capsule(0.4 * a, b),
            3 => Geometry::Cylinder(0.6 * a, b),
            4 => Geometry::Cone(0.6 * a, b),
            _ => Geometry::icosahedron(0.8 * a),
        };
        let offset = Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -0.8 } else { 0.8 }));
        let body = Body::new(geometry, offset + Vec3::Y * 3.0).weighing(1.0 + 4.0 * rng.f32());
        scene.add(
            body.turned(Quat::from_scaled_axis(vector(rng) * 3.0))
                .moving(vector(rng) - offset * 2.0),
        );
    }
    for pair in [[first, first + 1], [first + 6, first + 7]] {
        let [a, b] = pair.map(|body| Vec3::from(scene.bodies[body].pose.position));
        let kinds = [JointKind::Ball, JointKind::Hinge, JointKind::Fixed, JointKind::Rod];
        if let Some(&kind) = kinds.get(rng.usize(..6)) {
            scene.join(kind, pair, a.midpoint(b), Vec3::Z);
        }
    }
    Scene { friction: rng.f32(), ..scene }
}

fn in_space(rng: &mut Rng) -> Scene {
    cluster(Scene { gravity: Vec3::ZERO, ..Scene::new(0.0, 1.5, (Vec3::ZERO, 1.0)) }, rng)
}

/// The momentum, and the angular momentum about the body's own centre.
fn momenta(body: BodyRef) -> [Vec3; 2] {
    let (mass, velocity, rotation) =
        (body.mass_properties(), body.velocity(), body.pose().rotation);
    [
        velocity.linear * mass.mass,
        rotation * (mass.inertia * (rotation.conjugate() * velocity.angular)),
    ]
}

fn center(body: BodyRef) -> Vec3 {
    body.pose().transform_point(body.mass_properties().center.into()).into()
}

/// The cluster's bodies, which are the last eight of the scene.
fn cluster_of(run: &Run) -> impl Iterator<Item = BodyRef<'_>> {
    (run.bodies.len() - 8..run.bodies.len()).map(|index| run.body(index))
}

#[test]
fn free_bodies_keep_their_momentum_through_collisions() {
    for seed in 0..CASES {
        let scene =
            Scene { restitution: (seed % 3) as f32 * 0.4, ..in_space(&mut Rng::with_seed(seed)) };
        let mut run = Run::new(&scene);
        let totals = |run: &Run| {
            cluster_of(run).fold([Vec3::ZERO; 2], |[linear, angular], body| {
                let [p, l] = momenta(body);
                [linear + p, angular + l + (center(body) - Vec3::Y * 3.0).cross(p)]
            })
        };
        // The scale of both errors is the sum of the bodies' momenta, since their lever arms are
        // about a metre.
        let scale: f32 = cluster_of(&run).map(|body| momenta(body)[0].length()).sum();
        let (before, mut touched) = (totals(&run), false);
        for _ in 0..scene.steps() {
            run.step();
            touched |= !run.world.contacts().is_empty();
        }
        let [linear, angular] = [0, 1].map(|i| totals(&run)[i].distance(before[i]) / scale);
        // Lever arms stand still for a step, so angular momentum is kept only to first order.
        assert!(touched && linear < 1e-4 && angular < 0.01, "seed {seed}: {linear}, {angular}");
    }
}

#[test]
fn a_passive_scene_gains_no_energy() {
    for seed in 0..CASES {
        let room = Scene::new(0.0, 4.0, (Vec3::ZERO, 1.0)).with_floor(20.0).with_walls(4.0, 8.0);
        let scene = Scene {
            restitution: (seed % 3) as f32 * 0.4,
            ..cluster(room, &mut Rng::with_seed(seed))
        };
        let mut run = Run::new(&scene);
        let energy = |run: &Run| {
            let of = |body: BodyRef| {
                let ([p, l], velocity) = (momenta(body), body.velocity());
                0.5 * (p.dot(velocity.linear) + l.dot(velocity.angular))
                    - body.mass_properties().mass * scene.gravity.dot(center(body))
            };
            cluster_of(run).map(of).sum::<f32>()
        };
        let (start, mut least) = (energy(&run), f32::INFINITY);
        for step in 0..scene.steps() {
            run.step();
            let now = energy(&run);
            least = least.min(now);
            // Pushing an overlap out lifts a body by millimetres, of the 3 m that it fell.
            assert!(
                now <= least.min(start) + 0.005 * start,
                "seed {seed}, step {step}: {now} after {least}"
            );
        }
    }
}

#[test]
fn a_converged_step_does_not_change_with_a_turn_of_the_whole_scene() {
    let mut worst = Vec::new();
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        // The moment at which the cluster first has several contacts, as a scene of its own.
        let mut scene = in_space(rng);
        let mut run = Run::new(&scene);
        while run.world.contacts().len() < 2 && run.time() < 0.5 {
            run.step();
        }
        for (index, body) in scene.bodies.iter_mut().enumerate() {
            body.pose = run.body(index).pose();
            body.velocity = Vec3::Y * 3.0 - Vec3::from(body.pose.position);
        }
        scene.gravity = vector(rng) * 10.0;

        let turn = Quat::from_scaled_axis(vector(rng) * 3.0);
        let turned = Scene {
            gravity: turn * scene.gravity,
            ..scene.clone().placed(Pose::new(Vec3::ZERO, turn))
        };
        let [plain, turned] = [scene, turned].map(|scene| {
            let mut run = Run::new(&scene);
            run.configure(|settings| (settings.iterations, settings.refinement_work) = (256, 0));
            run.step();
            cluster_of(&run).map(|body| body.velocity()).collect::<Vec<_>>()
        });
        let errors = plain.iter().zip(turned).map(|(plain, turned)| {
            (turn * plain.linear)
                .distance(turned.linear)
                .max((turn * plain.angular).distance(turned.angular))
        });
        worst.push(errors.fold(0.0, f32::max));
    }
    // The speeds are about 1.5 m/s. Coulomb's law can have several solutions, so a few clusters may
    // differ by more.
    worst.sort_by(|a, b| b.total_cmp(a));
    assert!(worst[2] < 5e-3 && worst[0] < 5e-2, "{worst:?}");
}
