//! Rods and ball joints that are made of rows.

use cairn_physics::ConstraintBodies;
use cairn_physics::glam::Quat;

use super::*;

impl Rig {
    /// Describes a rod of this length between two centres of mass.
    fn set_rod(&mut self, id: ConstraintId, [a, b]: [BodyId; 2], length: f32, set: RowSet) {
        let (direction, distance) = (self.position(a) - self.position(b)).normalize_and_length();
        let jacobian = [along(-direction, Vec3::ZERO), along(direction, Vec3::ZERO), NONE];
        let rod = ConstraintRow { error: Some(length - distance), set, ..row(jacobian) };
        self.world.set_constraint(id, [a, b, self.ground], &[rod]).unwrap();
    }
}

#[test]
fn a_pendulum_on_a_row_keeps_its_length_and_its_energy() {
    for (rate, set) in [(30.0, RowSet::Line), (60.0, RowSet::HalfLine), (144.0, RowSet::Line)] {
        let mut rig = Rig::new(G, rate);
        let start = Quat::from_rotation_z(1.2) * Vec3::NEG_Y * 2.0;
        let bob = rig.add(Part::ball(0.2, 3.0).at(start));
        let (rod, ends, before) = (rig.hold(bob, &[]), [bob, rig.ground], rig.energy());
        let stretch = rig.peak(20.0, |rig| {
            rig.set_rod(rod, ends, 2.0, set);
            (rig.position(bob).length() - 2.0).abs()
        });
        let swing = 3.0 * G * (2.0 + start.y);
        println!("{rate} Hz: stretch {stretch}, energy {}", (rig.energy() - before) / swing);
        assert_at_most("stretch", stretch, 0.001 * (60.0 / rate).powi(2));
        assert_near("energy", rig.energy(), before, 0.01 * swing);
    }
}

#[test]
fn a_chain_of_rows_holds_a_heavy_load_and_sleeps() {
    for (load, rate) in [(1.0, 60.0), (1e3, 30.0), (1e3, 60.0), (1e5, 120.0)] {
        let mut rig = Rig::new(G, rate);
        let mut chain = vec![rig.ground];
        for link in 1..=10 {
            let mass = if link == 10 { load } else { 1.0 };
            chain.push(rig.add(Part::ball(0.1, mass).at(Vec3::NEG_Y * 0.3 * link as f32)));
        }
        let rods: Vec<_> = chain[1..].iter().map(|&link| rig.hold(link, &[])).collect();
        let describe = |rig: &mut Rig| {
            for (&rod, ends) in rods.iter().zip(chain.windows(2)) {
                rig.set_rod(rod, [ends[0], ends[1]], 0.3, RowSet::Line);
            }
            (rig.position(chain[10]).y + 3.0).abs()
        };
        describe(&mut rig);
        let sag = rig.peak(3.0, describe);
        println!("load {load} at {rate} Hz: sag {sag}");
        assert_at_most("sag", sag, 0.005 * 0.2);
        assert_near("force", rig.forces(rods[0])[0], (load + 9.0) * G, 0.01 * (load + 9.0) * G);
        assert!(rig.body(chain[10]).is_asleep());
    }
}

#[test]
fn a_swinging_chain_of_rows_stays_whole_and_keeps_its_energy() {
    for (load, rate) in [(1.0, 60.0), (30.0, 60.0), (1e3, 30.0), (1e3, 144.0), (1e5, 60.0)] {
        let mut rig = Rig::new(G, rate);
        let (mut chain, down) = (vec![rig.ground], Quat::from_rotation_z(0.8) * Vec3::NEG_Y);
        for link in 1..=6 {
            let mass = if link == 6 { load } else { 1.0 };
            chain.push(rig.add(Part::ball(0.1, mass).at(down * 0.5 * link as f32)));
        }
        let rods: Vec<_> = chain[1..].iter().map(|&link| rig.hold(link, &[])).collect();
        let describe = |rig: &mut Rig| {
            greatest(rods.iter().zip(chain.windows(2)).map(|(&rod, ends)| {
                rig.set_rod(rod, [ends[0], ends[1]], 0.5, RowSet::Line);
                (rig.position(ends[0]).distance(rig.position(ends[1])) - 0.5).abs()
            }))
        };
        describe(&mut rig);
        let (before, stretch) = (rig.energy(), rig.peak(10.0, describe));
        let swing = (3.0 * load + 7.5) * G * (1.0 + down.y);
        let change = (rig.energy() - before) / swing;
        println!("load {load} at {rate} Hz: stretch {stretch}, energy {change}");
        assert_at_most("stretch", stretch, 0.003);
        assert_at_most("gain", change, 0.01);
        assert_at_most("loss", -change, 0.05);
    }
}

/// Two chains from one hook to one load make a loop, which the direct solver does not take.
#[test]
fn a_loop_of_rows_swings_under_a_heavy_load() {
    for (load, rate) in [(1.0, 60.0), (100.0, 60.0), (1e3, 30.0), (1e3, 60.0), (1e4, 144.0)] {
        let mut rig = Rig::new(G, rate);
        let down = Quat::from_rotation_z(0.6) * Vec3::NEG_Y;
        let mut ball = |mass, level: f32, z: f32| {
            rig.add(Part::ball(0.1, mass).at(down * 0.5 * level + Vec3::Z * z))
        };
        let [hook, weight] = [ball(1.0, 1.0, 0.0), ball(load, 5.0, 0.0)];
        let sides = [-0.5, 0.5].map(|z| [2.0, 3.0, 4.0].map(|level| ball(1.0, level, z * 0.3)));
        let mut ends = vec![[rig.ground, hook]];
        for [a, b, c] in sides {
            ends.extend([[hook, a], [a, b], [b, c], [c, weight]]);
        }
        // Struts keep the chains apart.
        ends.extend([0, 2].map(|level| sides.map(|side| side[level])));
        let length = |rig: &Rig, [a, b]: [BodyId; 2]| rig.position(a).distance(rig.position(b));
        let rods: Vec<_> =
            ends.into_iter().map(|ends| (rig.hold(hook, &[]), ends, length(&rig, ends))).collect();
        let describe = |rig: &mut Rig| {
            greatest(rods.iter().map(|&(rod, ends, rest)| {
                rig.set_rod(rod, ends, rest, RowSet::Line);
                (length(rig, ends) - rest).abs()
            }))
        };
        describe(&mut rig);
        let (before, stretch) = (rig.energy(), rig.peak(6.0, describe));
        let change = (rig.energy() - before) / ((2.5 * load + 9.5) * G * (1.0 + down.y));
        println!("loop under {load} at {rate} Hz: stretch {stretch}, energy {change}");
        assert_at_most("stretch", stretch, 0.003);
        assert_at_most("gain", change, 0.01);
        assert_at_most("loss", -change, 0.05);
    }
}

/// About its anchors a ball joint's Jacobians are constant, so it is described only once.
#[test]
fn a_bar_on_an_anchored_ball_joint_swings_as_a_compound_pendulum() {
    for rate in [30.0, 60.0, 144.0] {
        let mut rig = Rig::new(G, rate);
        let bar = rig.add(Part::cuboid(2.0, 0.1, 0.1, 5.0).at(Vec3::X));
        let bodies = ConstraintBodies {
            bodies: [bar, rig.ground, rig.ground],
            anchors: [Some(Vec3::NEG_X), None, None],
        };
        let lock =
            |axis| ConstraintRow { error: Some(0.0), ..row([along(axis, Vec3::ZERO), NONE, NONE]) };
        rig.world.add_constraint(bodies, &Vec3::AXES.map(lock)).unwrap();
        let mut spin = 0.0f32;
        let gap = rig.peak(10.0, |rig| {
            spin = spin.max(rig.spin(bar).length());
            rig.point(bar, Vec3::NEG_X).length()
        });
        println!("{rate} Hz: gap {gap}, energy {}", rig.energy() / (5.0 * G));
        assert_at_most("gap", gap, 0.002);
        // The centre falls by 1 m, and the inertia about the end is 1.334 m² times the mass.
        assert_near("spin", spin, (2.0 * G / 1.334).sqrt(), 0.05);
        assert_near("energy", rig.energy(), 0.0, 0.03 * 5.0 * G);
    }
}

#[test]
fn a_bad_anchor_is_refused() {
    let mut rig = Rig::on_earth();
    let (body, ground) = (rig.add(Part::cube(1.0, 1.0)), rig.ground);
    for (bodies, anchor) in [([body, ground, ground], Vec3::NAN), ([body, body, ground], Vec3::X)] {
        let bodies = ConstraintBodies { bodies, anchors: [Some(anchor), None, None] };
        let error = rig.world.add_constraint(bodies, &[]).unwrap_err();
        assert!(error.to_string().contains("anchor"), "{error}");
    }
}
