//! Welded structures are rigid and report their loads, and long or laden ropes keep their length.

use cairn_physics::glam::{Quat, UVec3, Vec3};
use cairn_physics::{Method, Velocity};
use cairn_scenes::{Body, BodyKind, Geometry, JointKind, Scene, speed};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::scenes::{self, Chain, cells};
use crate::trial::{G, MM, Trial};

/// Blocks without contacts, each welded to its neighbours and the lowest to the ground.
fn welded(counts: UVec3, block: Vec3, mass: f32) -> Scene {
    let mut scene = scenes::empty();
    let ground = scene.add(Body::new(Geometry::Ball(0.1), Vec3::ZERO).fixed().without_contacts());
    let strides = UVec3::new(1, counts.x * counts.z, counts.x);
    for cell in cells(counts) {
        let center = (cell.as_vec3() + 0.5) * block;
        let body =
            scene.add(Body::new(Geometry::Box(block), center).weighing(mass).without_contacts());
        for (i, axis) in Vec3::AXES.into_iter().enumerate() {
            let neighbour = (cell[i] > 0).then(|| body - strides[i] as usize);
            if let Some(other) = neighbour.or((axis == Vec3::Y).then_some(ground)) {
                scene.join(JointKind::Fixed, [other, body], center - 0.5 * block * axis, Vec3::X);
            }
        }
    }
    scene
}

/// A wall one block thick is a rigid body that is fixed to the ground, however it leans.
fn leaning_wall_stands(length: u32, height: u32, degrees: f32) {
    let mut scene = welded(UVec3::new(length, height, 1), Vec3::new(0.5, 0.25, 0.25), 60.0);
    scene.gravity = Quat::from_rotation_x(degrees.to_radians()) * scene.gravity;
    Trial::new(scene).assert_stands(3.0, 5.0 * MM);
}

#[test]
fn a_welded_wall_does_not_fold() {
    leaning_wall_stands(40, 25, 3.0);
}

#[test]
fn a_welded_pillar_does_not_sway() {
    leaning_wall_stands(4, 30, 1.0);
}

/// The weight of thirty cubes of 300 kg, in newtons, which the lowest weld carries.
const COLUMN_WEIGHT: f32 = 30.0 * 300.0 * G;

fn column() -> Scene {
    welded(UVec3::new(1, 30, 1), Vec3::splat(0.5), 300.0)
}

#[test]
fn a_welded_column_reports_its_weight() {
    let mut trial = Trial::new(column());
    let load = |trial: &Trial| greatest((0..30).map(|weld| trial.load(weld)));
    let (first, later) = (trial.peak(1.0, load), trial.peak(2.0, load));
    assert_near("load in the first second in N", first, COLUMN_WEIGHT, 0.25 * COLUMN_WEIGHT);
    assert_near("load after that in N", later, COLUMN_WEIGHT, 0.02 * COLUMN_WEIGHT);
}

#[test]
fn welds_that_can_bear_twice_a_columns_weight_do_not_break() {
    let mut trial = Trial::breakable(column(), Some(2.0 * COLUMN_WEIGHT));
    trial.run(3.0);
    trial.assert_unbroken();
}

/// Two tonnes hang from a jib of 15 m, on 10 m of rope that weighs 8 kg. The jib then slews at 0.5
/// rad/s for 3 s. Returns the rope's widest opening, and where the load ends.
fn slew(links: u16) -> (f32, Vec3) {
    let mut scene = scenes::empty();
    let mast = Body::new(Geometry::Ball(0.1), Vec3::Y * 30.0).without_contacts();
    let jib = scene.add(Body { kind: BodyKind::Kinematic, ..mast });
    let (link, link_mass) = (Vec3::NEG_Y * 10.0 / f32::from(links), 8.0 / f32::from(links));
    let rope = Chain { links, link, link_mass, load: 2e3 }.tie(&mut scene, jib, Vec3::X * 15.0);

    let mut trial = Trial::new(scene);
    trial.run(1.0);
    let slewing = Velocity { angular: Vec3::Y * 0.5, ..Velocity::ZERO };
    trial.world.set_velocity(trial.bodies[jib], slewing).unwrap();
    (trial.peak(3.0, |trial| trial.opening(rope.clone())), trial.last_position())
}

/// The rope is light and taut, so it carries the load as a single rod would.
#[test]
fn a_cranes_rope_holds_while_it_slews() {
    let ((opening, on_rope), (_, on_rod)) = (slew(40), slew(1));
    assert_at_most("opening in mm", opening / MM, 50.0);
    assert_at_most("distance from a load on a rod in m", on_rope.distance(on_rod), 0.25);
    let angle = (-on_rope.z).atan2(on_rope.x);
    assert!(angle > 1.0, "the load went round by only {angle} rad");
}

/// The chain's end stays within 0.02% of the chain's length.
#[test]
fn a_chain_of_a_thousand_links_keeps_its_length() {
    let chain = Chain { links: 1000, link: Vec3::NEG_Y * 0.1, link_mass: 0.1, load: 0.1 };
    let mut trial = Trial::new(chain.alone(Vec3::Y * 50.0));
    let end = trial.last_position();
    let displacement = trial.peak(3.0, |trial| trial.last_position().distance(end));
    assert_at_most("displacement of the end in mm", displacement / MM, 20.0);
    trial.assert_falls_without_supports();
}

/// A flat net is singular, so a rigid one has loads without bound. Refinement must not keep running
/// Newton's method on it.
#[test]
fn a_flapping_net_stays_joined_for_little_work() {
    for (side, pinned) in [(12, 2), (12, 4), (25, 2)] {
        let mut scene = speed::net(side);
        let corners = [0, side - 1, side * side - side, side * side - 1];
        let mut rng = fastrand::Rng::with_seed(1);
        for (index, body) in scene.bodies.iter_mut().enumerate() {
            match corners[..pinned].contains(&index) {
                true => body.kind = BodyKind::Static,
                false => (body.kind, body.velocity.y) = (BodyKind::Dynamic, 0.01 * rng.f32()),
            }
        }
        let (joints, mut trial, mut solves) = (scene.joints.len(), Trial::new(scene), 0);
        let widest = trial.peak(3.0, |trial| {
            let refined = trial.world.stats().refined.iter();
            solves += refined.filter(|island| island.method == Method::Newton).count();
            greatest((0..joints).map(|joint| trial.opening(joint..joint + 1)))
        });
        assert_at_most("widest gap in mm", widest / MM, 50.0);
        assert_at_most("steps by Newton's method", solves as f32, 10.0);
    }
}

/// Blocks that touch at their edges must not strain against the welds. Each lowest weld bears ten
/// blocks.
#[test]
fn a_wall_whose_blocks_touch_does_not_break_its_welds() {
    let mut scene = welded(UVec3::new(12, 10, 1), Vec3::new(1.0, 0.5, 0.4), 20.0);
    scene
        .bodies
        .iter_mut()
        .filter(|body| body.kind == BodyKind::Dynamic)
        .for_each(|body| body.collides = true);
    let mut trial = Trial::breakable(scene, Some(2.0 * 10.0 * 20.0 * G));
    trial.run(2.0);
    trial.assert_unbroken();
}
