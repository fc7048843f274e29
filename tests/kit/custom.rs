//! Custom constraints through the plugin.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// A load of 10 kg on a rope from a drum of 0.2 m and 0.4 kg·m², whose motor has this torque.
fn winch(sim: &mut Sim, torque: f32) -> [Entity; 2] {
    let (load, winch) = (sim.cube(0.5, (Mass(10.0), PhysicsId(1))), sim.spawn(PhysicsId(2)));
    let (up, drum) = (Jacobian::along(Vec3::Y, Vec3::ZERO), Jacobian::dof(1.0));
    let rope = ConstraintRow::position([up, drum * -0.2], 0.0).with_set(RowSet::HalfLine);
    let motor = ConstraintRow::speed([Jacobian::ZERO, drum], 100.0).within(0.0, torque);
    let participants = [Participant::Body(load), Participant::Dof(winch, 0)];
    let constraints = vec![Constraint::new(participants, [rope, motor])];
    sim.edit(winch).insert(CustomConstraints { constraints, dofs: vec![Dof::new(0.4)] });
    [load, winch]
}

#[test]
fn a_winch_lifts_by_its_torque_and_reports_the_tension() {
    let mut sim = Sim::new();
    let [load, winch] = winch(&mut sim, 30.0);
    sim.run(1.0);
    let acceleration = (30.0 / 0.2 - 10.0 * G) / (10.0 + 0.4 / 0.04);
    assert_within_percent(sim.velocity(load).y, acceleration, 0.1);
    let custom = sim.get::<CustomConstraints>(winch);
    assert_within_percent(custom.dofs[0].speed * 0.2, acceleration, 0.1);
    let tension = custom.constraints[0].rows[0].impulse / sim.dt();
    assert_within_percent(tension, 10.0 * (G + acceleration), 0.1);

    let bodies = sim.stats().bodies;
    sim.edit(winch).despawn();
    sim.run(1.0);
    assert_near(sim.velocity(load).y, acceleration - G, 0.01);
    assert_eq!((sim.stats().bodies, sim.errors()), (bodies - 1, &[][..]));
}

#[test]
fn rows_and_degrees_of_freedom_go_on_from_a_saved_game() {
    let mut first = Sim::new();
    winch(&mut first, 30.0);
    first.run(0.5);
    let saved = first.save();
    let mut second = Sim::new();
    (0..5).for_each(|_| _ = second.spawn(()));
    second.load(&saved).unwrap();
    for sim in [&mut first, &mut second] {
        sim.run(0.5);
        assert_eq!(sim.errors(), []);
    }
    assert_eq!(first.world().physics_hash(), second.world().physics_hash());
}

#[test]
fn a_bad_constraint_gets_one_error_and_the_others_hold() {
    type Spoil = fn(&mut CustomConstraints, Entity);
    let faults: [(&str, Spoil); 6] = [
        ("row speed", |it, _| it.constraints[0].rows[1].speed = f32::NAN),
        ("tangent", |it, _| it.constraints[0].rows[0].set = RowSet::Cone { friction: 1.0 }),
        ("Jacobian::dof", |it, _| it.constraints[0].rows[0].jacobian[1].linear = Vec3::X),
        ("inertia of 0", |it, _| it.dofs[0].inertia = 0.0),
        ("index", |it, _| it.dofs.clear()),
        ("despawned", |it, gone| it.constraints[0].participants[2] = gone.into()),
    ];
    for (text, spoil) in faults {
        let mut sim = Sim::new();
        let [load, winch] = winch(&mut sim, 30.0);
        let (other, gone) = (sim.cube(0.5, at(3.0, 0.0, 0.0)), sim.spawn(()));
        sim.edit(gone).despawn();
        let hold = ConstraintRow::position([Jacobian::along(Vec3::Y, Vec3::ZERO)], 0.0);
        sim.change::<CustomConstraints>(winch).constraints.push(Constraint::new([other], [hold]));
        sim.steps(1);
        let good = sim.get::<CustomConstraints>(winch).clone();
        spoil(&mut sim.change(winch), gone);
        sim.run(0.5);
        sim.assert_refused(0, winch, text);
        assert_near(sim.position(other).y, 0.0, 1e-4);
        assert_under(sim.velocity(load).y, -4.0);
        sim.edit(winch).insert(good);
        sim.run(2.0);
        assert!(sim.velocity(load).y > 0.0 && sim.errors().len() == 1);
    }
}

/// A blade's force is square to its velocity, and so does no work.
#[test]
fn a_skate_with_a_bounded_grip_keeps_its_speed_in_a_turn() {
    for (rate, spin) in [(30.0, 0.5), (64.0, 2.0), (144.0, 2.0)] {
        let mut sim = Sim::with_kit().at_rate(rate).weightless();
        let motion = (LinearVelocity(Vec3::Z * 5.0), AngularVelocity(Vec3::Y * spin));
        let skate = sim.cube(1.0, (Mass(70.0), motion, Rotation::IDENTITY));
        sim.play(10.0, |sim, _| {
            let sideways = Jacobian::along(sim.rotation(skate) * Vec3::X, Vec3::ZERO);
            let row = ConstraintRow::speed([sideways], 0.0).within(-900.0, 900.0);
            sim.edit(skate).insert(CustomConstraints::from(Constraint::new([skate], [row])));
        });
        assert_within_percent(sim.velocity(skate).length(), 5.0, 1.0);
    }
}
