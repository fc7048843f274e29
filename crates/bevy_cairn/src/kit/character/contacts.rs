//! Fits a character's contacts to its plan, between the game's hooks and the solver.
//!
//! A wall gets no friction. The ground gets *traction*: friction that pulls the character to its
//! target velocity, as a belt under its feet would. The *foot* is the contact that bears it along
//! its path. Velocities are in m/s, and the *skin* is the gap that the capsule keeps to everything.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use cairn_physics::{Contact, Waking};

use super::ground::MIN_TREAD;
use super::mover::Mover;
use super::plan::{Plan, Plans, Walk};
use super::world::{CharacterWorld, Touch};
use crate::engine::Engine;
use crate::prelude::*;

/// A contact can bear a character if the cosine between its normal and `up` is at least this.
pub(super) const MIN_BEARING_COSINE: f32 = 0.2;

/// A normal is horizontal while the cosine between it and `up` is within this.
const HORIZONTAL_COSINE: f32 = 0.01;

/// A character that is not pushing holds its ground with its weight, but with at least this many
/// times its `push_force`, so that its equal cannot shove it.
const HOLDING_FACTOR: f32 = 1.5;

/// The greatest coefficient of traction, which a character with next to no weight gets.
const MAX_FRICTION: f32 = 1e3;

/// The gap in skins that is left where a path ends at a contact. Without it, the solver would take
/// the arrival for an impact.
const CLEARANCE: f32 = 0.03;

/// A character leans on a wall within this many skins.
const LEANING_GAP: f32 = 0.1;

/// A path that leaves the plane of an immovable ground by under this many skins is left to the
/// contact, which closes the gap or the overlap.
const SETTLING_DISTANCE: f32 = 0.125;

/// The [`SETTLING_DISTANCE`] on dynamic ground, which must feel the character's weight while both
/// settle.
const DYNAMIC_SETTLING_DISTANCE: f32 = 0.9;

/// The passes over the walls that limit a velocity together.
const WALL_PASSES: usize = 4;

/// A manifold as the solver is to have it.
#[derive(Clone, Copy)]
struct Edit {
    touch: Touch,
    normal: Vec3,
    gap: f32,
    friction: f32,
    /// The velocity relative to the other body at which there is no slip.
    target: Vec3,
}

impl Edit {
    fn frictionless(touch: Touch) -> Self {
        Self { touch, normal: touch.normal, gap: touch.gap, friction: 0.0, target: Vec3::ZERO }
    }

    fn write(&self, contacts: &mut [Contact], bounces: bool) {
        let Touch { index: (contact, manifold), sign, gap, .. } = self.touch;
        let manifold = &mut contacts[contact].manifolds[manifold];
        manifold.normal = self.normal * sign;
        manifold.points.iter_mut().for_each(|point| point.penetration += gap - self.gap);
        manifold.friction = self.friction;
        manifold.tangent_velocity = self.target.reject_from_normalized(self.normal) * -sign;
        if !bounces {
            manifold.restitution = 0.0;
        }
    }
}

/// What the engine is to be given for one character: the index of its plan, its contacts, and a force.
type Adjustment = (usize, Vec<Contact>, Vec3);

/// Works out the contacts and the final velocity of each character that is awake.
pub(super) fn fit_contacts(world: CharacterWorld, mut plans: ResMut<Plans>) -> Vec<Adjustment> {
    // Another character may yet be kept from steering, so only its coasting can be counted on.
    let coasting: EntityHashMap<_> = plans.0.iter().map(|it| (it.entity, it.coasting)).collect();
    let mut adjustments = Vec::new();
    for (index, plan) in plans.0.iter_mut().enumerate() {
        let Some(body) = world.body(plan.entity).filter(|body| !body.is_asleep()) else { continue };
        let (controller, mass) = (plan.controller, body.mass_properties().mass);
        let (mut contacts, touches) = world.contacts(plan.entity);
        let fitter = Fitter {
            world: &world,
            controller: &controller,
            feet: body.pose().position.into(),
            mass,
            acceleration: world.acceleration(body, &controller),
            coasting: &coasting,
        };
        let edits = match plan.walk.take() {
            Some(walk) => {
                let edits = fitter.on_ground(plan, &walk, &touches);
                plan.walk = Some(walk);
                edits
            }
            None => fitter.in_air(plan, &touches),
        };
        for edit in &edits {
            edit.write(&mut contacts, edit.friction == 0.0 && world.is_dynamic(edit.touch.entity));
        }
        // The contact between two characters belongs to the upper one.
        for touch in &touches {
            if coasting.contains_key(&touch.entity)
                && controller.up.dot(touch.normal) < -HORIZONTAL_COSINE
            {
                contacts[touch.index.0].manifolds.clear();
            }
        }
        adjustments.push((index, contacts, world.gravity_correction(body, &controller) * mass));
    }
    adjustments
}

/// Writes what [`fit_contacts`] has worked out. The engine refuses a value that is out of its range,
/// and the step then goes on without it.
pub(super) fn adjust_contacts(
    In(adjustments): In<Vec<Adjustment>>,
    plans: Res<Plans>,
    mut engine: ResMut<Engine>,
) {
    for (index, contacts, force) in adjustments {
        let plan = &plans.0[index];
        plan.set_velocity(&mut engine);
        _ = engine.apply_force(plan.body, force, Vec3::ZERO, Waking::LetSleep);
        contacts.iter().for_each(|contact| _ = engine.adjust_contact(contact));
    }
}

/// One character, as its contacts are fitted.
struct Fitter<'a> {
    world: &'a CharacterWorld<'a, 'a>,
    controller: &'a CharacterController,
    feet: Vec3,
    mass: f32,
    /// The acceleration in free flight, in m/s².
    acceleration: Vec3,
    /// The velocity that each character would have if it did not steer.
    coasting: &'a EntityHashMap<Vec3>,
}

/// A contact that is too steep to stand on, taken as an upright plane.
struct Wall {
    touch: Touch,
    /// The horizontal normal.
    normal: Vec3,
    /// The horizontal gap, in metres.
    gap: f32,
}

impl Fitter<'_> {
    /// A contact acts in this step if its gap would close within this many seconds: the step, and the
    /// substep after it.
    fn look_ahead(&self) -> f32 {
        self.world.dt() + self.world.substep()
    }

    fn wall(&self, touch: &Touch) -> Option<Wall> {
        let (normal, sine) = Dir3::new_and_length(self.controller.horizontal(touch.normal)).ok()?;
        let is_wall = !self.controller.is_walkable(touch.normal) && sine > MIN_BEARING_COSINE;
        is_wall.then(|| Wall { touch: *touch, normal: *normal, gap: touch.gap / sine })
    }

    /// The coefficient of friction that gives a `force` in newtons along a plane with this `normal`,
    /// if the surface of the `touch` has grip.
    fn traction(&self, touch: &Touch, normal: Vec3, force: f32) -> f32 {
        let load = -self.acceleration.dot(normal) * self.mass;
        let firm = if force < MAX_FRICTION * load { force / load } else { MAX_FRICTION };
        touch.surface.friction.lerp(firm, touch.surface.grip())
    }

    /// The force in newtons that keeps the character from sliding down a plane, and from being
    /// shoved along it.
    fn holding_force(&self, normal: Vec3) -> f32 {
        let weight = self.acceleration * self.mass;
        weight.reject_from_normalized(normal).length()
            + weight.length().max(HOLDING_FACTOR * self.controller.push_force)
    }

    /// The contacts of a character in flight. It lands without skidding, and can neither climb a
    /// steep slope nor push anything by steering.
    fn in_air(&self, plan: &mut Plan, touches: &[Touch]) -> Vec<Edit> {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (character, height) = ((plan.entity, controller), plan.state.height());
        let mover =
            std::cell::LazyCell::new(|| Mover::new(world, character, height, (self.feet, 0.0)));
        let landing = |touch: &Touch| {
            let face = Some((touch.point, touch.normal)).filter(|it| controller.is_walkable(it.1));
            if controller.horizontal(touch.normal).length() < 1.0 - MIN_TREAD && face.is_some()
                || controller.up.dot(touch.normal) < MIN_BEARING_COSINE
            {
                return face;
            }
            // A contact's point lies off the surface by the margin and the gap, so a cast finds it.
            let relative = plan.velocity - touch.velocity;
            let towards = -touch.normal * (touch.gap.max(0.0) + controller.skin());
            let ways = [relative * self.look_ahead(), towards];
            let hit =
                ways.into_iter().find_map(|way| mover.cast_at(touch.entity, self.feet, way))?;
            match face {
                Some(_) if controller.is_walkable(hit.normal1) => {
                    face.filter(|_| !mover.is_ledge(hit.point1, hit.normal1))
                }
                _ => mover.tread(hit.point1, hit.normal1).filter(|it| relative.dot(it.1) <= 0.0),
            }
        };
        let landings: Vec<_> = touches.iter().map(landing).collect();
        let walls = touches.iter().zip(&landings).filter(|(_, landing)| landing.is_none());
        let walls: Vec<_> = walls.filter_map(|(touch, _)| self.wall(touch)).collect();

        let near = walls.iter().filter(|wall| wall.touch.gap < controller.skin());
        let near: Vec<_> = near.filter_map(|wall| Dir3::new(wall.normal).ok()).collect();
        let steering = plan.velocity - plan.coasting;
        let into_walls = steering - MoveAndSlide::project_velocity(steering, &near);
        plan.velocity -= controller.horizontal(into_walls);
        for Wall { touch, normal, gap } in walls {
            let relative = plan.velocity + self.acceleration * dt - touch.velocity;
            let is_slope = controller.up.dot(touch.normal) > HORIZONTAL_COSINE;
            if is_slope
                && -relative.dot(touch.normal) * self.look_ahead() > touch.gap
                && !world.is_dynamic(touch.entity)
            {
                let allowed = (gap - CLEARANCE * controller.skin()).max(0.0) / self.look_ahead();
                plan.velocity -= normal * (relative.dot(normal) + allowed).min(0.0);
                plan.hits.push(touch.hit(-relative.dot(touch.normal)));
            }
        }

        let edit = |(touch, landing): (&Touch, Option<(Vec3, Vec3)>)| {
            let mut edit = Edit::frictionless(*touch);
            if let Some((point, normal)) = landing {
                let ground = world.ground((touch.entity, touch.body), point, normal);
                plan.landings.push((*touch, ground));
                let pace = controller.horizontal(plan.velocity - touch.velocity);
                edit.friction =
                    self.traction(touch, touch.normal, self.holding_force(touch.normal));
                edit.target = controller.along_slope(pace, normal);
            }
            edit
        };
        touches.iter().zip(landings).map(edit).collect()
    }

    /// The contacts of a character that walks or stands.
    fn on_ground(&self, plan: &mut Plan, walk: &Walk, touches: &[Touch]) -> Vec<Edit> {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (from, skin) = (&walk.from, controller.skin());
        let mut to = plan.state.ground.unwrap_or(*from);
        let (old_path, up) = (plan.step.path, *controller.up);
        let is_rejected = walk.ends_unconfirmed && touches.iter().all(|it| it.entity != to.entity);
        if is_rejected && old_path.dot(from.normal) > 0.0 {
            to = *from;
            plan.step.path = controller.along_slope(controller.horizontal(old_path), from.normal);
        }

        let is_part_of = |ground: &CharacterGround, touch: &Touch| {
            touch.entity == ground.entity || (touch.body.is_some() && touch.body == ground.body)
        };
        // The path was found clear of these contacts.
        let is_planned = |touch: &Touch| {
            !walk.excluded.contains(&touch.entity)
                && (is_part_of(&to, touch)
                    || world.is_fixed_to(from, (touch.entity, touch.body), touch.point, skin))
        };
        let loose = touches.iter().filter(|touch| !is_planned(touch));
        let walls: Vec<_> = loose.filter_map(|touch| self.wall(touch)).collect();
        let Blocked { is_blocked, is_leaning, push } = self.yield_to_walls(plan, walk, &walls);
        plan.state.ground = Some(if is_blocked { *from } else { to });

        let bears = |touch: &&Touch| {
            is_part_of(from, touch) && touch.gap < skin && up.dot(touch.normal) > HORIZONTAL_COSINE
        };
        let foot = touches
            .iter()
            .filter(bears)
            .max_by(|a, b| up.dot(a.normal).total_cmp(&up.dot(b.normal)));
        let foot = foot.and_then(|touch| self.foot(plan, from, touch));
        let pull = match is_blocked && !is_leaning {
            true => Vec3::ZERO,
            false => controller.along_slope(walk.target - plan.state.velocity, from.normal),
        };
        let path = plan.step.path;
        plan.velocity += path - old_path;
        if foot.is_none() {
            // Nothing bears the character, so it must start with the speed that it will lose.
            plan.velocity -= self.acceleration * (dt + world.substep()) / 2.0;
        }
        if let Some(touch) = touches
            .iter()
            .filter(|it| it.entity == to.entity)
            .max_by(|a, b| up.dot(a.normal).total_cmp(&up.dot(b.normal)))
        {
            plan.step.surface = touch.surface;
        }

        let with_traction = |mut edit: Edit| {
            let Edit { touch, normal, .. } = edit;
            let force = push.map_or(self.holding_force(normal), |direction| {
                let force = direction * controller.push_force - self.acceleration * self.mass;
                force.reject_from_normalized(normal).length()
            });
            edit.friction = self.traction(&touch, normal, force);
            edit.target =
                path + pull + (world.velocity_at(from.entity, touch.point) - touch.velocity);
            edit
        };
        let edit = |touch: &Touch| {
            if let Some(foot) = foot.filter(|foot| foot.touch.index == touch.index) {
                return with_traction(foot);
            }
            let mut edit = Edit::frictionless(*touch);
            if is_planned(touch) {
                // Casts do not see a collider's margin.
                edit.gap += world.collider(touch.entity).map_or(0.0, |it| it.desc().margin);
            }
            if let Some(wall) =
                self.wall(&Touch { gap: edit.gap, ..*touch }).filter(|_| up.dot(touch.normal) > 0.0)
            {
                // A steep slope must not lift the character, however hard it is pushed.
                (edit.normal, edit.gap) = (wall.normal, wall.gap);
            }
            let closing = -path.dot(edit.normal) * self.look_ahead();
            if is_planned(touch) && closing > CLEARANCE * skin {
                edit.gap = edit.gap.max(closing + CLEARANCE * skin);
            }
            if controller.is_walkable(touch.normal) { with_traction(edit) } else { edit }
        };
        touches.iter().map(edit).collect()
    }

    /// Turns the contact with the ground into a plane that holds the plan's path. There is none if
    /// the path is too steep.
    fn foot(&self, plan: &mut Plan, from: &CharacterGround, touch: &Touch) -> Option<Edit> {
        let (path, dt) = (plan.step.path, self.world.dt());
        let climb = path.dot(from.normal);
        let settling = match self.world.is_dynamic(touch.entity) {
            true => DYNAMIC_SETTLING_DISTANCE,
            false => SETTLING_DISTANCE,
        };
        let (normal, gap) = if climb.abs() * dt < settling * self.controller.skin() {
            plan.step.path -= from.normal * climb;
            (from.normal, -climb * dt)
        } else {
            let normal = from.normal.reject_from(path);
            let is_bearing = normal.length() > MIN_BEARING_COSINE
                && self.controller.up.dot(normal.normalize()) > MIN_BEARING_COSINE;
            (is_bearing.then(|| normal.normalize())?, 0.0)
        };
        Some(Edit { normal, gap, ..Edit::frictionless(*touch) })
    }

    /// The share of the plan's path that is free of all but the `walls`. These have turned the path
    /// aside, to where collision detection has not looked.
    fn free_share(&self, plan: &Plan, walls: &[Wall]) -> f32 {
        let way = plan.step.path * self.world.dt();
        if way.length() < self.controller.skin() {
            return 1.0;
        }
        let (character, range) = ((plan.entity, self.controller), (self.feet, way.length()));
        let mut mover = Mover::new(self.world, character, plan.state.height(), range);
        walls.iter().for_each(|wall| mover.exclude(wall.touch.entity));
        let is_wall = |hit: &MoveHitData| !self.controller.is_walkable(hit.normal1);
        mover.cast(self.feet, way).filter(is_wall).map_or(1.0, |hit| {
            // Another character may be heading for the same gap.
            let rivals = if self.coasting.contains_key(&hit.entity) { 2.0 } else { 1.0 };
            hit.distance / way.length() / rivals
        })
    }

    /// Slows the plan's path down so that it rams none of the `walls`, which it was not found clear
    /// of. Only traction then pushes them, with a bounded force.
    fn yield_to_walls(&self, plan: &mut Plan, walk: &Walk, walls: &[Wall]) -> Blocked {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (carry, skin) = (plan.step.carry, controller.skin());
        let retreat = |wall: &Wall| {
            let velocity = self.coasting.get(&wall.touch.entity).unwrap_or(&wall.touch.velocity);
            (velocity - carry).dot(wall.normal)
        };
        // The least speed along the wall's normal that the character may have.
        let bound = |wall: &Wall| {
            let clear = retreat(wall) - (wall.gap - CLEARANCE * skin).max(0.0) / self.look_ahead();
            // A character with grip stops short of what it cannot kick along.
            let is_kicked =
                world.mass_data(wall.touch.body).is_some_and(|it| controller.kicks(it.mass));
            let braking = if is_kicked { 0.0 } else { plan.step.surface.grip() };
            let coasting = walk.coasting.dot(wall.normal);
            // To go on gaining as in the last step leaves all of the push for the other body.
            clear.min(coasting.lerp(coasting.max(0.0), braking))
                + walk.push_gain.dot(wall.normal).min(0.0)
        };
        let bounds: Vec<_> = walls.iter().map(bound).collect();
        let limit = |velocity: Vec3| {
            let passes = std::iter::repeat_n(walls.iter().zip(&bounds), WALL_PASSES).flatten();
            passes.fold(velocity, |it, (wall, bound)| {
                it + wall.normal * (bound - it.dot(wall.normal)).max(0.0)
            })
        };

        let wanted = controller.horizontal(plan.step.path);
        let allowed = limit(wanted);
        let mut push = Vec3::ZERO;
        let mut is_leaning = false;
        for (wall, &bound) in walls.iter().zip(&bounds) {
            let is_near = wall.gap - retreat(wall).max(0.0) * dt < LEANING_GAP * skin;
            let approach = retreat(wall) - wanted.dot(wall.normal);
            if wanted.dot(wall.normal) < bound {
                plan.hits.push(wall.touch.hit(approach));
            }
            if is_near && world.is_dynamic(wall.touch.entity) {
                is_leaning = true;
                push += wall.normal * walk.wish.dot(wall.normal).min(0.0);
            }
        }
        let is_blocked = allowed != wanted;
        if is_blocked {
            let normal = walk.from.normal;
            let climb = plan.step.path - controller.along_slope(wanted, normal);
            let share = allowed.dot(wanted) / wanted.length_squared().max(f32::MIN_POSITIVE);
            plan.step.path =
                controller.along_slope(allowed, normal) + climb * share.clamp(0.0, 1.0);
            plan.state.velocity = limit(plan.state.velocity);
            let share = self.free_share(plan, walls);
            (plan.step.path, plan.state.velocity) =
                (plan.step.path * share, plan.state.velocity * share);
        }
        let push = push.try_normalize();
        plan.step.pushing_at = push.map(|_| walk.coasting);
        Blocked { is_blocked, is_leaning, push }
    }
}

/// What the walls that are left to the solver do to a walk.
struct Blocked {
    /// Whether they slow the character down.
    is_blocked: bool,
    /// Whether the character touches a dynamic one.
    is_leaning: bool,
    /// The direction in which it pushes those, if it does.
    push: Option<Vec3>,
}
