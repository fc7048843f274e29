//! Decides which islands fall asleep, and keeps awake those that a kinematic body moves.
//!
//! To *creep* is to move too slowly for the sleep thresholds, and yet get somewhere. A body's creep
//! is a speed, in its own widths a second.
//!
//! This stage resets sleep timers. Otherwise it changes the scene only through the scene's own
//! methods that wake bodies and put islands to sleep.

use super::ccd;
use crate::body::{Body, MIN_ROLLING_SPEED};
use crate::custom::CustomRow;
use crate::graph::{Constraint, Island, Link};
use crate::math::Twist;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::tuning::MAX_REST_SPEED;

/// One body may creep this many times as fast as the limit on its island's root mean square.
const MAX_OUTLIER: f32 = 3.0;

/// A speed is steady if it is within this share of its mean. The mean misses one step of the wait
/// for sleep, so the two never agree exactly.
const STEADY_TOLERANCE: f32 = 0.1;

/// Two contact normals lie along one line if the absolute cosine between them is above this.
const PARALLEL_COSINE: f32 = 0.9;

/// The working memory of the stage. Its lists are empty between calls.
#[derive(Clone, Default)]
pub(crate) struct Sleep {
    bodies: Vec<Slot<Body>>,
    islands: Vec<Slot<Island>>,
}

impl Sleep {
    /// Wakes what the moving kinematic bodies touch. Such bodies share no island with what they
    /// carry, so this is needed in every step.
    pub fn wake_around_kinematic_bodies(&mut self, scene: &mut Scene) {
        let is_moving = |&body: &Slot<Body>| scene.bodies[body].velocity != Twist::ZERO;
        self.bodies.extend(scene.graph.awake_kinematic_bodies().filter(is_moving));
        self.bodies.drain(..).for_each(|body| scene.wake_with_neighbours(body));
        // A kinematic body that spins fast may hit these bodies with no contact predicted. Only CCD
        // would find that, and it checks only awake bodies.
        self.bodies.extend(ccd::bodies_near_fast_spinners(scene));
        self.bodies.drain(..).for_each(|body| scene.wake(body));
    }

    /// Puts to sleep each island whose bodies have all been slow for `time_to_sleep` seconds,
    /// unless it is still creeping. An infinite time turns sleep off.
    pub fn sleep_still_islands(&mut self, scene: &mut Scene, time_to_sleep: f32) {
        let is_slow = |&body: &Slot<Body>| scene.bodies[body].sleep_timer.time > time_to_sleep;
        let awake = scene.graph.awake_islands().filter(|_| time_to_sleep.is_finite());
        let slow = awake.filter(|(_, island)| island.bodies.iter().all(is_slow));
        self.islands.extend(slow.map(|(slot, _)| slot));
        for island in self.islands.drain(..) {
            if is_creeping(scene, &scene.graph.islands[island]) {
                for &body in &scene.graph.islands[island].bodies {
                    scene.bodies[body].sleep_timer.time = 0.0;
                }
            } else {
                scene.put_to_sleep(island);
            }
        }
    }
}

/// Whether an island of slow bodies would move on. If something drives the island, or nothing stops
/// it, the limit on its creep is `MIN_ROLLING_SPEED`, just above rounding. Otherwise it is `MAX_REST_SPEED`.
fn is_creeping(scene: &Scene, island: &Island) -> bool {
    let is_drive = |link: &Link| match link.constraint {
        Constraint::Joint(joint) => scene.joints[joint].has_running_motor(),
        Constraint::Custom(custom) => {
            scene.custom.pool[custom].rows.iter().any(CustomRow::is_motor)
        }
        Constraint::Contact(pair) => scene.pairs.manifolds[pair.index()].has_surface_velocity(),
    };
    let is_anchor = |body: Slot<Body>| !scene.bodies[body].is_dynamic();
    let floats = |&body: &Slot<Body>| {
        scene.bodies[body].environment().is_some_and(|it| it.is_in_still_water)
    };
    let is_anchored = island.links.iter().any(|link| link.ends().any(is_anchor))
        || island.bodies.iter().any(floats);
    // A lone float stays awake until its buoyancy balances its weight.
    if island.links.is_empty()
        && island.bodies.iter().any(|&body| scene.bodies[body].is_floating_out_of_balance())
    {
        return true;
    }
    let keeps_speed =
        !is_anchored || island.links.iter().any(is_drive) || is_coasting(scene, island);
    let allowed = if keeps_speed { MIN_ROLLING_SPEED } else { MAX_REST_SPEED };
    let (has_links, count) = (!island.links.is_empty(), island.bodies.len());
    let speed = |body| scene.bodies[body].creep(has_links, count).speed() / allowed;
    let squares: f32 = island.bodies.iter().map(|&body| speed(body).powi(2)).sum();
    // The mean of a large island must not hide one body that rolls on.
    let is_outlier = |&body: &Slot<Body>| speed(body) > MAX_OUTLIER && !is_enclosed(scene, body);
    squares > count as f32 || island.bodies.iter().any(is_outlier)
}

/// Whether an island is a mechanism that has kept its speed, as a wheel on a smooth axle does.
fn is_coasting(scene: &Scene, island: &Island) -> bool {
    let creep = |&body: &Slot<Body>| scene.bodies[body].creep(true, island.bodies.len());
    let creeps = island.bodies.iter().map(creep);
    let change: f32 = creeps.clone().map(|it| (it.present - it.mean).abs()).sum();
    island.has_joints() && change < STEADY_TOLERANCE * creeps.map(|it| it.present).sum::<f32>()
}

/// Whether a body without joints has contact normals along more than one line, as when it rattles
/// in a gap of a pile.
fn is_enclosed(scene: &Scene, body: Slot<Body>) -> bool {
    let manifolds = scene.pairs_of(body).flat_map(|pair| scene.pairs.active_manifolds(pair));
    let mut normals = manifolds.map(|(_, manifold)| manifold.normal);
    let Some(first) = normals.next() else { return false };
    !scene.bodies[body].is_jointed && normals.any(|it| it.dot(first).abs() < PARALLEL_COSINE)
}
