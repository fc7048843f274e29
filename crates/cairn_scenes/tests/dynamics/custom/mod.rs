//! Custom constraints, against closed forms.

mod linkages;
mod springs;

use cairn_physics::glam::Vec3;
use cairn_physics::{
    BodyDesc, BodyId, BodyKind, ConstraintId, ConstraintRow, Jacobian, Method, Pose, RowSet,
    Velocity,
};

use crate::figures::*;
use crate::rig::*;

const NONE: Jacobian = Jacobian { linear: Vec3::ZERO, angular: Vec3::ZERO };

fn along(direction: Vec3, arm: Vec3) -> Jacobian {
    Jacobian { linear: direction, angular: arm.cross(direction) }
}

fn turning(factor: f32) -> Jacobian {
    Jacobian { linear: Vec3::ZERO, angular: Vec3::X * factor }
}

fn row(jacobian: [Jacobian; 3]) -> ConstraintRow {
    ConstraintRow { jacobian, ..Default::default() }
}

impl Rig {
    fn dof(&mut self, inertia: f32, speed: f32) -> BodyId {
        let velocity = Velocity { angular: Vec3::X * speed, ..Velocity::ZERO };
        self.world.add_body(BodyDesc::dof(inertia), Pose::IDENTITY, velocity).unwrap()
    }

    fn hold(&mut self, body: BodyId, rows: &[ConstraintRow]) -> ConstraintId {
        self.world.add_constraint([body, self.ground, self.ground], rows).unwrap()
    }

    fn forces(&self, constraint: ConstraintId) -> Vec<f32> {
        self.world.constraint_state(constraint).unwrap().map(|it| it.impulse / self.dt).collect()
    }
}

#[test]
fn a_differential_splits_a_torque_evenly() {
    for inertias in [[1.0, 2.0, 5.0], [0.01, 100.0, 0.1], [50.0, 0.02, 0.02]] {
        let mut rig = Rig::on_earth();
        let shafts = inertias.map(|inertia| rig.dof(inertia, 0.0));
        let gears =
            rig.world.add_constraint(shafts, &[row([-1.0, 0.5, 0.5].map(turning))]).unwrap();
        rig.hold(
            shafts[0],
            &[ConstraintRow {
                set: RowSet::Interval { min: 4.0, max: 4.0 },
                ..row([turning(1.0), NONE, NONE])
            }],
        );
        rig.run(1.0);
        // The carrier feels the inertia 4·I₁I₂/(I₁ + I₂) of its two shafts.
        let [carrier, left, right] = inertias;
        let felt = 4.0 * left * right / (left + right);
        let passed = 4.0 * felt / (felt + carrier);
        assert_near("torque", rig.forces(gears)[0], passed, 0.01 * passed);
        for (shaft, inertia) in [(shafts[1], left), (shafts[2], right)] {
            let expected = 0.5 * passed / inertia;
            assert_near("speed", rig.spin(shaft).x, expected, 0.01 * expected);
        }
    }
}

/// Each shaft turns at half the speed of the one before, and the first is driven by 2 N·m.
#[test]
fn a_gear_train_of_any_inertias_turns_as_one_and_takes_up_its_error() {
    for inertias in [[1.0; 5], [1e-3, 1e-3, 1e-3, 1e-3, 1e3], [10.0, 1e-4, 100.0, 1e-4, 1e3]] {
        let mut rig = Rig::on_earth();
        let shafts = inertias.map(|inertia| rig.dof(inertia, 0.0));
        let mesh = ConstraintRow { error: Some(0.01), ..row([turning(0.5), turning(-1.0), NONE]) };
        let ground = rig.ground;
        let add = |pair: &[BodyId]| rig.world.add_constraint([pair[0], pair[1], ground], &[mesh]);
        let meshes: Vec<_> = shafts.windows(2).map(add).map(Result::unwrap).collect();
        let set = RowSet::Interval { min: 2.0, max: 2.0 };
        rig.hold(shafts[0], &[ConstraintRow { set, ..row([turning(1.0), NONE, NONE]) }]);
        rig.run(1.0);
        let ratios = [1.0, 0.5, 0.25, 0.125, 0.0625];
        let felt: f32 = inertias.iter().zip(ratios).map(|(it, ratio)| it * ratio * ratio).sum();
        for (shaft, ratio) in shafts.into_iter().zip(ratios) {
            let expected = ratio * 2.0 / felt;
            assert_near("speed", rig.spin(shaft).x, expected, 0.01 * expected);
        }
        for mesh in meshes {
            let state = rig.world.constraint_state(mesh).unwrap().next().unwrap();
            assert_near("error", state.error.unwrap(), 0.0, 1e-4);
        }
    }
}

/// A cone along Y on `body`, whose first tangent also turns a `wheel`.
fn cone(friction: f32, radius: f32) -> [ConstraintRow; 3] {
    let tangent = |jacobian| ConstraintRow { set: RowSet::Tangent, ..row(jacobian) };
    let normal = row([along(Vec3::Y, Vec3::ZERO), NONE, NONE]);
    [
        ConstraintRow { set: RowSet::Cone { friction }, error: Some(0.0), ..normal },
        tangent([along(Vec3::X, Vec3::ZERO), NONE, turning(-radius)]),
        tangent([along(Vec3::Z, Vec3::ZERO), NONE, NONE]),
    ]
}

#[test]
fn friction_opposes_the_slip_whatever_the_masses_of_the_tangents() {
    for inertia in [1.0, 1e3] {
        let mut rig = Rig::on_earth();
        let body = rig.add(Part::cube(1.0, 100.0).moving(Vec3::new(30.0, 0.0, 40.0)));
        let wheel = rig.dof(inertia, 0.0);
        let tyre = rig.world.add_constraint([body, rig.ground, wheel], &cone(0.05, 1.0)).unwrap();
        rig.run(0.25);
        let slip = (rig.velocity(body) - Vec3::X * rig.spin(wheel).x).normalize();
        let [normal, x, z] = rig.forces(tyre)[..] else { unreachable!() };
        assert_near("load", normal, 100.0 * G, 1.0);
        assert_at_most("force", Vec3::new(x, 0.0, z).distance(-slip * 5.0 * G), 0.01 * 5.0 * G);
    }
}

/// The cone's body carries ten tonnes, which only Newton's method can hold.
#[test]
fn a_cone_on_three_bodies_rolls_a_wheel_under_a_heavy_load() {
    let mut rig = Rig::on_earth();
    let mut sled = Part::cube(1.0, 1.0);
    sled.desc.locked_rotation = [true; 3].into();
    let (sled, wheel) = (rig.add(sled), rig.dof(2500.0, 4.0));
    rig.add(Part::cube(1.0, 9999.0).at(Vec3::Y));
    rig.world.add_constraint([sled, rig.ground, wheel], &cone(0.2, 0.5)).unwrap();
    let mut was_refined = false;
    let sag = rig.peak(1.5, |rig| {
        was_refined |= rig.body(sled).method() == Method::Newton;
        rig.position(sled).y.abs()
    });
    assert!(was_refined);
    assert_at_most("sag", sag, 0.005);
    // The wheel is as good as ten tonnes at its rim, so the two share its 2 m/s.
    assert_near("speed", rig.velocity(sled).x, 1.0, 0.02);
    assert_near("spin", rig.spin(wheel).x, 2.0, 0.04);
}

#[test]
fn a_row_follows_a_kinematic_body_in_any_of_its_places() {
    for place in 0..3 {
        let mut rig = Rig::weightless();
        let lift = rig.add(Part::cube(1.0, 1.0).of_kind(BodyKind::Kinematic).moving(Vec3::Y * 3.0));
        let body = rig.add(Part::cube(1.0, 5.0).at(Vec3::X * 5.0));
        let mut bodies = [body, lift, lift];
        let mut jacobian = [1.0, -0.5, -0.5].map(|factor| along(Vec3::Y * factor, Vec3::ZERO));
        bodies.rotate_right(place);
        jacobian.rotate_right(place);
        rig.world.add_constraint(bodies, &[row(jacobian)]).unwrap();
        rig.run(0.5);
        assert_near("speed", rig.velocity(body).y, 3.0, 1e-4);
    }
}

#[test]
fn a_changed_row_wakes_its_bodies_and_a_removed_body_takes_it_along() {
    let mut rig = Rig::on_earth();
    let (body, shaft) = (rig.add(Part::cube(1.0, 2.0)), rig.dof(1.0, 0.0));
    let brake = |max: f32| ConstraintRow {
        set: RowSet::Interval { min: -max, max },
        ..row([turning(1.0), NONE, NONE])
    };
    let winch = row([along(Vec3::Y, Vec3::ZERO), turning(1.0), NONE]);
    let winch = rig.world.add_constraint([body, shaft, shaft], &[winch]).unwrap();
    let (id, bodies) = (rig.hold(shaft, &[brake(50.0)]), [shaft, rig.ground, rig.ground]);
    rig.peak(2.0, |rig| rig.world.set_constraint(id, bodies, &[brake(50.0)]).map_or(1.0, |()| 0.0));
    assert!(rig.body(body).is_asleep());
    rig.world.set_constraint(id, bodies, &[brake(G)]).unwrap();
    rig.run(1.0);
    assert_near("speed", rig.velocity(body).y, -G / 3.0, 0.02);
    rig.world.remove_body(shaft);
    assert!(
        rig.world.constraint_state(winch).is_none() && rig.world.constraint_state(id).is_none()
    );
    rig.run(1.0);
    assert_near("fall", rig.velocity(body).y, -G * 4.0 / 3.0, 0.02);
}

/// A bullet strikes a plate, whose step is then taken in intervals.
#[test]
fn the_impulses_of_a_subdivided_step_add_up() {
    let mut rig = Rig::weightless();
    let plate = rig.add(Part::cuboid(0.02, 1.0, 1.0, 0.1));
    let bullet = rig.add(Part::ball(0.05, 1.0).at(Vec3::X * -0.5).moving(Vec3::X * 100.0));
    let spring = row([along(Vec3::X, Vec3::ZERO), NONE, NONE]);
    let spring = rig.hold(plate, &[ConstraintRow { error: Some(0.0), compliance: 1e-2, ..spring }]);
    let (mut impulse, mut subdivided) = (0.0, 0);
    for _ in 0..6 {
        rig.step();
        subdivided += rig.world.stats().parts;
        let state = rig.world.constraint_state(spring).unwrap().next().unwrap();
        assert_near("error", state.error.unwrap(), rig.position(plate).x, 0.01);
        impulse += state.impulse;
    }
    assert!(subdivided > 0);
    assert_near(
        "momentum",
        rig.velocity(bullet).x + 0.1 * rig.velocity(plate).x,
        100.0 + impulse,
        0.1,
    );
}

#[test]
fn an_exported_problem_has_the_rows() {
    let mut rig = Rig::on_earth();
    let (body, wheel) = (rig.add(Part::cube(1.0, 10.0)), rig.dof(10.0, 30.0));
    rig.world.add_constraint([body, rig.ground, wheel], &cone(0.5, 1.0)).unwrap();
    rig.step();
    rig.world.record_problem();
    rig.step();
    let problem = rig.world.take_problem().unwrap().problem;
    assert_eq!(problem.cones(), [cairn_physics::ccp::Cone::Friction { coefficient: 0.5 }]);
    // The first tangent slips at the wheel's speed, less twice what friction has passed on.
    let slip = 30.0 - 2.0 * 0.5 * G * 1.75 * rig.dt;
    assert_near("slip", problem.free_velocity()[1] as f32, -slip, 0.01);
}

#[test]
fn bad_rows_are_refused_and_change_nothing() {
    let mut rig = Rig::on_earth();
    let body = rig.add(Part::cube(1.0, 1.0));
    let good = cone(0.5, 0.0);
    let id = rig.hold(body, &good);
    let bad: [(&str, Vec<ConstraintRow>); 7] = [
        ("Jacobian", vec![row([along(Vec3::NAN, Vec3::ZERO), NONE, NONE])]),
        ("compliance", vec![ConstraintRow { compliance: -1.0, ..good[0] }]),
        (
            "interval",
            vec![ConstraintRow { set: RowSet::Interval { min: 1.0, max: 0.0 }, ..good[0] }],
        ),
        ("short of a tangent", good[..2].into()),
        ("short of a tangent", vec![good[0], good[1], good[0], good[1], good[2]]),
        ("without a cone", good[1..].into()),
        ("row count", vec![row([NONE; 3]); 33]),
    ];
    for (text, rows) in bad {
        let error = rig.world.set_constraint(id, [body; 3], &rows).unwrap_err();
        assert!(error.to_string().contains(text), "{error}");
    }
    rig.run(1.0);
    assert_near("height", rig.position(body).y, 0.0, 1e-4);
}
