//! A game's say in contacts.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[derive(Component, Clone, Copy, PartialEq)]
enum Rule {
    Ghost,
    OneWay,
    Belt,
    Trampoline,
    Nonsense,
}

/// It has a [`SpatialQuery`] to show that hooks may.
#[derive(SystemParam)]
struct Rules<'w, 's>(Query<'w, 's, &'static Rule>, SpatialQuery<'w, 's>);

impl CollisionHooks for Rules<'_, '_> {
    fn filter_pairs(&self, a: Entity, b: Entity, _: &mut Commands) -> bool {
        assert!(self.1.velocity_at(a, Vec3::ZERO).is_some());
        self.0.iter_many([a, b]).all(|&rule| rule != Rule::Ghost)
    }

    fn modify_contacts(&self, pair: &mut ContactPair, _: &mut Commands) -> bool {
        let (rule, sign) = self
            .0
            .get(pair.collider1)
            .map_or_else(|_| (self.0.get(pair.collider2).unwrap(), -1.0), |rule| (rule, 1.0));
        pair.manifolds.retain_mut(|manifold| {
            match rule {
                Rule::Ghost => {}
                Rule::OneWay => {
                    return manifold.normal.y * sign > 0.5
                        && manifold.points.iter().all(|point| point.penetration < 0.02);
                }
                Rule::Belt => manifold.tangent_velocity = Vec3::X * -sign,
                Rule::Trampoline => manifold.restitution += 0.5,
                Rule::Nonsense => manifold.normal = Vec3::NAN,
            }
            true
        });
        true
    }
}

/// A platform whose top lies at y = 0.
fn platforms(rule: Rule) -> [(Sim, Entity); 2] {
    [(Collider::cuboid(20.0, 0.2, 20.0), -0.1), (flat_mesh([20, 20], 1.0), 0.0)].map(
        |(shape, y)| {
            let mut sim = Sim::with(PhysicsPlugins::default().with_collision_hooks::<Rules>());
            let platform = sim.spawn((
                shape,
                at(0.0, y, 0.0),
                rule,
                ActiveCollisionHooks::all(),
                CollisionEventsEnabled,
            ));
            (sim, platform)
        },
    )
}

#[test]
fn a_filtered_pair_passes_unnoticed_from_the_step_in_which_the_hook_says_so() {
    for (mut sim, platform) in platforms(Rule::Trampoline) {
        let cube = sim.cube(0.5, (at(0.0, 0.25, 0.0), SleepingDisabled));
        sim.spawn((
            Collider::sphere(1.0),
            at(0.0, -3.0, 0.0),
            Sensor,
            Rule::Ghost,
            ActiveCollisionHooks::FILTER_PAIRS,
            CollisionEventsEnabled,
        ));
        sim.run(0.5);
        sim.edit(platform).insert(Rule::Ghost);
        sim.run(1.0);
        assert_within_percent(sim.velocity(cube).y, -G, 0.5);
        assert_eq!(sim.events(), (1, 1));
    }
}

#[test]
fn a_one_way_platform_lets_a_body_up_and_holds_it_there() {
    for (mut sim, _) in platforms(Rule::OneWay) {
        let cube = sim.cube(0.5, (at(0.3, -2.0, 0.2), LinearVelocity(Vec3::Y * 8.0)));
        assert_near(sim.peak(3.0, |sim| sim.position(cube).y), -2.0 + 64.0 / (2.0 * G), 0.03);
        assert_near(sim.position(cube).y, 0.25, 1e-3);
        assert!(sim.is_asleep(cube) && sim.events() == (1, 0));
    }
}

#[test]
fn a_hook_sets_the_belt_speed_and_restitution_of_one_step_at_a_time() {
    for (mut sim, _) in platforms(Rule::Belt) {
        let cube = sim.cube(0.5, at(0.0, 0.25, 0.0));
        sim.run(1.0);
        assert_near(sim.velocity(cube).x, 1.0, 1e-3);
    }
    for (mut sim, _) in platforms(Rule::Trampoline) {
        let ball = sim.ball(0.25, at(0.3, 4.25, 0.2));
        sim.run(1.0);
        assert_near(sim.peak(1.0, |sim| sim.position(ball).y - 0.25), 1.0, 0.05);
    }
}

#[test]
fn a_hook_that_writes_nonsense_is_reported_once_and_ignored() {
    for (mut sim, platform) in platforms(Rule::Nonsense) {
        let cube = sim.cube(0.5, (at(0.0, 0.25, 0.0), SleepingDisabled));
        sim.run(1.0);
        assert_near(sim.position(cube).y, 0.25, 1e-3);
        assert!(
            matches!(sim.errors(), [error] if error.entity == Some(platform)),
            "{:?}",
            sim.errors()
        );
    }
}
