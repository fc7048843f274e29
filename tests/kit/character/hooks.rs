//! The game's collision hooks.

use bevy::ecs::system::SystemParam;

use super::*;

/// What the hooks make of a collider.
#[derive(Component, Clone, Copy, PartialEq)]
enum Rule {
    Ghost,
    OneWay,
    Belt,
}

#[derive(SystemParam)]
struct Hooks<'w, 's>(Query<'w, 's, &'static Rule>);

impl CollisionHooks for Hooks<'_, '_> {
    fn filter_pairs(&self, a: Entity, b: Entity, _: &mut Commands) -> bool {
        self.0.iter_many([a, b]).all(|&rule| rule != Rule::Ghost)
    }

    fn modify_contacts(&self, pair: &mut ContactPair, _: &mut Commands) -> bool {
        let sign = if self.0.contains(pair.collider1) { 1.0 } else { -1.0 };
        match self.0.iter_many([pair.collider1, pair.collider2]).next() {
            Some(Rule::OneWay) => pair.manifolds.retain(|manifold| {
                sign * manifold.normal.y > 0.5
                    && manifold.points.iter().all(|point| point.penetration < 0.02)
            }),
            Some(Rule::Belt) => {
                pair.manifolds.iter_mut().for_each(|it| it.tangent_velocity = Vec3::NEG_X * sign)
            }
            _ => {}
        }
        true
    }
}

fn with_hooks(rate: f64) -> (Sim, Entity) {
    let physics = PhysicsPlugins::default().with_collision_hooks::<Hooks>();
    let mut sim = Sim::with((physics, CharacterPlugin)).at_rate(rate);
    let floor = sim.floor();
    (sim, floor)
}

#[test]
fn it_jumps_up_through_a_one_way_platform_and_drops_when_that_lets_go() {
    for rate in RATES {
        for build in BUILDS {
            let (mut sim, _) = with_hooks(rate);
            let platform = sim.wall(build, [6.0, 0.2, 6.0], at(0.0, 2.1, 0.0));
            sim.edit(platform).insert((Rule::OneWay, ActiveCollisionHooks::all()));
            let character = sim.character(at(0.0, 0.0, 0.0));
            sim.run(0.2);
            sim.jump(character, 7.5);
            sim.run(2.5);
            assert_near(sim.position(character).y, 2.2, 0.03);
            sim.edit(platform).insert(Rule::Ghost);
            sim.head(character, Vec3::X * 0.1);
            sim.run(1.0);
            assert_near(sim.position(character).y, 0.0, 0.03);
        }
    }
}

#[test]
fn it_walks_through_a_gate_and_a_kerb_that_a_hook_filters_out() {
    for rate in RATES {
        let (mut sim, _) = with_hooks(rate);
        for (height, x) in [(3.0, 2.0), (0.2, 3.5)] {
            let ghost = sim.block([0.2, height, 4.0], at(x, height / 2.0, 0.0));
            sim.edit(ghost).insert((Rule::Ghost, ActiveCollisionHooks::FILTER_PAIRS));
        }
        let character = sim.character(at(0.0, 0.0, 0.0));
        sim.run(0.2);
        sim.head(character, Vec3::X * 2.0);
        assert_under(sim.peak(2.5, |sim| sim.position(character).y), 5e-3);
        assert_near(sim.position(character).x, 5.0, 0.1);
    }
}

#[test]
fn a_hook_can_make_a_belt() {
    let (mut sim, floor) = with_hooks(60.0);
    sim.edit(floor).insert((Rule::Belt, ActiveCollisionHooks::MODIFY_CONTACTS));
    let (character, crate_) = (sim.character(at(0.0, 0.0, 0.0)), sim.cube(1.0, at(0.0, 0.5, 3.0)));
    sim.run(1.0);
    assert_near(sim.velocity(crate_).x.abs(), 1.0, 0.01);
    assert_near(sim.velocity(character).x, sim.velocity(crate_).x, 0.01);
}

#[test]
fn with_hooks_of_its_own_it_still_takes_stairs_and_stops_at_walls() {
    for rate in RATES {
        let (mut sim, _) = with_hooks(rate);
        for step in (0..6).map(|step| step as f32) {
            sim.block([20.0, 0.2, 4.0], at(11.0 + 0.3 * step, 0.1 + 0.2 * step, 0.0));
        }
        sim.block([1.0, 9.0, 4.0], at(4.5, 0.0, 0.0));
        let character = sim.spawn((CharacterController::default(), ActiveCollisionHooks::all()));
        sim.run(0.2);
        for (pace, end) in [(3.0, Vec3::new(4.0 - REACH, 1.2, 0.0)), (-3.0, Vec3::NEG_X * 0.75)] {
            sim.head(character, Vec3::X * pace);
            sim.watch(1.5, |sim| assert!(sim.ground(character).is_some(), "{rate} Hz, {pace}"));
            assert_under(
                sim.position(character).distance(end),
                if pace > 0.0 { 5e-3 } else { 0.1 },
            );
        }
    }
}
