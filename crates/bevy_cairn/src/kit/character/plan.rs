//! Plans each character's move before collision detection, and gives its body the velocity for it.
//! It writes `Plans`, which `contacts` and `finish` complete, and clears the input's jump. In the
//! engine it wakes characters, sets their poses and velocities, and pushes back on what they jump
//! from.
//!
//! Velocities are in m/s. *Coasting* is moving without steering. The *carry* is the velocity that
//! the ground gives a character, and the *path* is its velocity over that ground. *Traction* is
//! friction that pulls it to a target velocity. *Grip*, from 0 on ice to 1 on firm ground, says how
//! much of the steering is put straight into the velocity instead.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use cairn_physics::{BodyId, BodyKind, BodyRef, Norm, Pose, Velocity, Waking};

use super::mover::Mover;
use super::state::{LastStep, RagdollState};
use super::world::{CharacterWorld, CharacterWorlds, Touch};
use crate::engine::Engine;
use crate::math::rotation_arc;
use crate::prelude::*;
use crate::worlds::{WorldState, Worlds};

/// A character leaves its ground when it is thrown away from it faster than this, in m/s.
const LIFT_OFF_SPEED: f32 = 0.5;

/// Joints and custom constraints lift a character once they bear this share of its weight. A steady
/// lift bears all of it, but for rounding.
const MIN_LIFTING_SHARE: f32 = 0.98;

/// On ground with less than full grip, the controller's acceleration, which may be infinite, is
/// capped at this many m/s² before it is multiplied by the grip.
const MAX_SLIPPERY_ACCELERATION: f32 = 50.0;

/// A smaller change of velocity than this, in m/s or rad/s, is not made, since it would keep the
/// body awake.
const MIN_CHANGE: f32 = 1e-3;

/// The plans of the present step, in the order of the characters' bodies in their engines.
#[derive(Resource, Default)]
pub(super) struct Plans(pub Vec<Plan>);

/// What one character sets out to do in a step.
pub(super) struct Plan {
    pub entity: Entity,
    pub body: BodyId,
    pub controller: CharacterController,
    /// The state that the step is expected to end in, but for its `last_step`.
    pub state: CharacterState,
    /// What becomes the `last_step` of the state.
    pub step: LastStep,
    /// The velocity in the world that the character would have if it did not steer.
    pub coasting: Vec3,
    /// The velocity in the world with which the body starts the step.
    pub velocity: Vec3,
    /// Whether the forces on the character lift it, so that it cannot land.
    pub is_lifted: bool,
    /// The move over the ground. There is none in the air.
    pub walk: Option<Walk>,
    pub hits: Vec<CharacterHit>,
    /// The contacts that the character may land on in this step, each with the ground that it makes.
    pub landings: Vec<(Touch, CharacterGround)>,
    /// The pose that the body starts the step at, if it is not there yet.
    teleport: Option<Pose>,
    /// The angular velocity with which the body starts the step, in rad/s.
    angular_velocity: Vec3,
    /// The dynamic body that the character jumps from, and the linear and angular impulse on it.
    recoil: Option<(BodyId, Vec3, Vec3)>,
}

/// A move over the ground. Its velocities are horizontal, and relative to the ground's body.
pub(super) struct Walk {
    /// The ground at the start of the step.
    pub from: CharacterGround,
    /// The velocity before steering.
    pub coasting: Vec3,
    /// The velocity that the character tries to reach in this step, which traction pulls it to.
    pub target: Vec3,
    /// The velocity that the input asks for.
    pub wish: Vec3,
    /// How much velocity the character gained in the last step, if it was pushing a body.
    pub push_gain: Vec3,
    /// The nearby colliders that the path was planned without, and may pass through.
    pub excluded: EntityHashSet,
    /// Whether the path ends on a collider whose contact a collision hook may yet reject.
    pub ends_unconfirmed: bool,
}

/// Wakes the characters that are asked to move, or can no longer stand. This runs before forces are
/// applied, since a sleeping body misses its constant ones.
pub(super) fn wake(
    characters: Query<(Entity, &CharacterController, &CharacterInput, &CharacterState)>,
    mut worlds: ResMut<Worlds>,
) {
    let restless = characters.iter().filter(|&(_, controller, input, state)| {
        *input != CharacterInput::default()
            || state.sets_velocity()
            || state.ground.is_some_and(|ground| !controller.is_walkable(ground.normal))
    });
    let dynamic_body = |(entity, ..): (Entity, _, _, _)| {
        let body = worlds.stepping_of(entity)?.body(entity)?;
        (body.desc().kind == BodyKind::Dynamic).then_some((body.id(), entity))
    };
    let mut bodies: Vec<_> = restless.filter_map(dynamic_body).collect();
    bodies.sort_unstable();
    for (body, entity) in bodies {
        worlds.of_mut(entity).into_iter().for_each(|world| _ = world.engine.wake_body(body));
    }
}

/// Plans every character's move. No body is changed yet, so no plan depends on another.
pub(super) fn plan_moves(
    mut characters: Query<(Entity, &CharacterController, &mut CharacterInput, &CharacterState)>,
    worlds: CharacterWorlds,
    mut plans: ResMut<Plans>,
) {
    plans.0.clear();
    for (entity, controller, mut input, state) in &mut characters {
        if let Some(world) = worlds.of(entity)
            && let Some(body) = world.body(entity).filter(|it| it.desc().kind == BodyKind::Dynamic)
            && controller.check_with(&input, state).is_ok()
        {
            let asked = *input;
            input.set_if_neq(CharacterInput { jump: None, ..asked });
            plans.0.push(Plan::new(&world, (entity, controller), body, state, asked));
        }
    }
    plans.0.sort_unstable_by_key(|plan| plan.body);
}

/// Gives the bodies the poses and velocities of their plans. The engine refuses a value that is out
/// of its range, and the body then goes on as it was.
pub(super) fn start_moves(plans: Res<Plans>, mut worlds: ResMut<Worlds>) {
    for plan in &plans.0 {
        let Some(WorldState { engine, registry, .. }) = worlds.of_mut(plan.entity) else {
            continue;
        };
        if let Some(pose) = plan.teleport {
            _ = engine.set_pose(plan.body, pose);
            registry.teleported.push(plan.entity);
        }
        plan.set_velocity(engine);
    }
    for plan in &plans.0 {
        if let Some(((body, linear, angular), world)) = plan.recoil.zip(worlds.of_mut(plan.entity))
        {
            _ = world.engine.apply_impulse(body, linear, angular, Waking::Wake);
        }
    }
}

impl Plan {
    /// Plans one character's step. It first finds the starting pose, by standing up from a ragdoll,
    /// following teleported ground, leaving overlaps and rising from a crouch. Then it walks or
    /// steers.
    fn new(
        world: &CharacterWorld,
        character @ (entity, controller): (Entity, &CharacterController),
        body: BodyRef,
        state: &CharacterState,
        input: CharacterInput,
    ) -> Self {
        let mut plan = Self::coasting(entity, controller, body, state);
        let (pose, mut height) = (body.pose(), controller.height_in(state));
        let mut feet = Vec3::from(pose.position);
        let mut rotation = upright(pose.rotation, *controller.up);
        let is_undisturbed = |ground: &CharacterGround| {
            world.pose(ground.body).unwrap_or_default() == ground.followed
                && world.velocity_at(ground.entity, ground.point) == Vec3::ZERO
        };
        if body.is_asleep()
            && (rotation, height) == (pose.rotation, controller.height)
            && state.ground.as_ref().is_none_or(is_undisturbed)
        {
            plan.rest();
            return plan;
        }

        let speed = plan.velocity.length() + input.velocity.length() + state.velocity.length();
        let mover_at =
            |feet, height| Mover::new(world, character, height, (feet, speed * world.dt()));
        if let Some(ragdoll) = plan.state.ragdoll.take() {
            height = controller.height;
            if ragdoll.is_placed && feet.distance(ragdoll.position) > height {
                // The game has respawned the character.
                (plan.coasting, plan.velocity) = default();
            } else {
                feet = stand_up(&mover_at(ragdoll.position, height), &ragdoll);
            }
        } else if let Some(shift) = plan.update_ground(world, feet) {
            feet = shift * feet;
            rotation = upright((shift.rotation * rotation).unit(), *controller.up);
        }

        let mut mover = mover_at(feet, height);
        feet = mover.depenetrate(feet, &mover.immovable);
        if height < controller.height {
            let room = mover.room_to_grow(feet, controller.height - height);
            height =
                if room < controller.height - height { height + room } else { controller.height };
            mover.shape = controller.capsule(height);
        }
        plan.state.height = Some(height);
        plan.teleport = Some(Pose::new(feet, rotation)).filter(|&start| start != pose);

        let (acceleration, old_spin) = (world.acceleration(body, controller), plan.step.spin);
        let (mass, pull) = (body.mass_properties().mass, body.constraint_force());
        let weight = -controller.up.dot(acceleration) * mass;
        plan.is_lifted = controller.up.dot(pull) > MIN_LIFTING_SHARE * weight;
        if let Some(ground) = plan.state.ground {
            let push = controller.horizontal(acceleration * mass + pull);
            let strain = (push / controller.holding_force(weight)).clamp_length_max(1.0);
            plan.move_on_ground(&mut mover, (feet, ground), input, strain);
        } else {
            plan.step.spin = Vec3::ZERO;
            plan.steer_in_air(controller.horizontal(input.velocity), world.dt());
        }
        let is_thrown = match state.ground {
            Some(_) => input.jump.is_some(),
            None => state.sets_velocity() && state.velocity != Vec3::ZERO,
        };
        if is_thrown {
            // The solver accelerates a body before each substep's move. Taking off half a substep's
            // gain makes up for that, so the flight is the exact parabola.
            plan.velocity -= acceleration * world.substep() / 2.0;
            plan.coasting -= acceleration * world.substep() / 2.0;
        }
        plan.angular_velocity = plan.angular_velocity - old_spin + plan.step.spin;
        plan
    }

    /// The plan to go on as the body does, or as the state says if that sets the velocity.
    fn coasting(
        entity: Entity,
        controller: &CharacterController,
        body: BodyRef,
        state: &CharacterState,
    ) -> Self {
        let (Velocity { linear, angular }, feet) = (body.velocity(), body.pose().position.into());
        let (step, velocity) = match (state.last_step, state.ground, state.ragdoll) {
            (Some(step), ..) if step.is_overruled => {
                (LastStep { is_overruled: false, ..step }, state.velocity)
            }
            (Some(step), ..) => (step, linear),
            (None, _, Some(ragdoll)) => (default(), ragdoll.velocity),
            (None, Some(CharacterGround { velocity: carry, .. }), _) => (
                LastStep { feet, path: state.velocity, carry, ..default() },
                state.velocity + carry,
            ),
            // A new character may have been spawned with a velocity.
            (None, None, _) if state.height.is_none() => (default(), state.velocity + linear),
            (None, None, _) => (default(), state.velocity),
        };
        Self {
            entity,
            body: body.id(),
            controller: *controller,
            state: *state,
            step,
            coasting: velocity,
            velocity,
            is_lifted: false,
            walk: None,
            hits: Vec::new(),
            landings: Vec::new(),
            teleport: None,
            // Without a last step, the spin of the last ground cannot be told from the game's.
            angular_velocity: if state.last_step.is_some() { angular } else { Vec3::ZERO },
            recoil: None,
        }
    }

    /// Brings the ground up to date with what the game has done since the last step. If the game has
    /// teleported the ground, returns the transform that takes the character along.
    fn update_ground(&mut self, world: &CharacterWorld, feet: Vec3) -> Option<Isometry3d> {
        self.state.ground.take_if(|ground| world.collider(ground.entity).is_none());
        let ground = self.state.ground.as_mut()?;
        let pose = world.pose(ground.body).unwrap_or(ground.followed);
        let shift = (pose != ground.followed).then(|| pose * ground.followed.inverse());
        if let Some(shift) = shift {
            (ground.point, ground.followed) = (shift * ground.point, pose);
            ground.normal = shift.rotation * ground.normal;
        }
        // The game has teleported the character far from its point on the ground.
        if ground.point.distance(feet) > self.controller.height && feet != self.step.feet {
            ground.point = feet;
        }
        // A character that the game has moved too is already where the game wants it.
        shift.filter(|_| feet == self.step.feet)
    }

    /// Plans to stand still, as a sleeping character does, though something may wake it in the step.
    fn rest(&mut self) {
        self.state.velocity = Vec3::ZERO;
        self.step = LastStep { feet: self.step.feet, surface: self.step.surface, ..default() };
        self.walk = self.state.ground.map(|from| Walk {
            from,
            coasting: Vec3::ZERO,
            target: Vec3::ZERO,
            wish: Vec3::ZERO,
            push_gain: Vec3::ZERO,
            excluded: default(),
            ends_unconfirmed: false,
        });
    }

    /// Gives the body the plan's velocities, unless it has nearly those.
    pub fn set_velocity(&self, engine: &mut Engine) {
        let Some(old) = engine.body(self.body).map(|body| body.velocity()) else { return };
        if old.linear.distance(self.velocity) > MIN_CHANGE || old.angular != self.angular_velocity {
            let new = Velocity { linear: self.velocity, angular: self.angular_velocity };
            _ = engine.set_velocity(self.body, new);
        }
    }

    /// Plans a step that starts on the ground: a walk, a jump, or a fall off the edge. The `strain`
    /// is the sideways force of wind, joints and custom constraints, as a share of the most that
    /// the character can resist.
    fn move_on_ground(
        &mut self,
        mover: &mut Mover,
        (feet, ground): (Vec3, CharacterGround),
        input: CharacterInput,
        strain: Vec3,
    ) {
        let (world, controller, last) = (mover.world, mover.controller, self.step);
        let (dt, grip, normal) = (world.dt(), last.surface.grip(), ground.normal);
        let is_dynamic = world.is_dynamic(ground.entity);
        let (carry, spin) = carried(world, &ground, feet, controller.up);

        // The drift is what the solver and the game have added to the last step's velocity. A
        // character with grip keeps its place on ground that the game moves, however that jerks.
        let base = if is_dynamic { carry } else { last.carry };
        let drift = self.velocity - base - last.path;
        // The speed away from the ground. A planned climb or descent that was blocked shows in the
        // drift but not in the velocity, so only what shows in both counts.
        let rise = minmod(drift.dot(normal), (self.velocity - base).dot(normal));
        let mut slip = controller.horizontal(drift.reject_from_normalized(normal));
        // If the last path was cut short by a wall, the lost speed must not count as slip
        // backwards.
        if let Ok((way, speed)) =
            Dir3::new_and_length(controller.horizontal(last.path) - self.state.velocity)
        {
            slip -= way * slip.dot(*way).clamp(-speed, 0.0);
        }
        // Without grip, a character does not follow a change in the ground's velocity.
        slip += (base - carry) * (1.0 - grip);
        let coasting = controller.horizontal(self.state.velocity + slip);
        let is_thrown = rise > LIFT_OFF_SPEED || self.is_lifted;
        let bounce = if is_dynamic || is_thrown { normal * rise } else { Vec3::ZERO };
        let in_world = |velocity| carry + controller.along_slope(velocity, normal) + bounce;
        self.coasting = in_world(coasting);

        // Traction pulls the character to `target` in the solver. Grip gives it `steered` at once,
        // which makes the controls respond without delay.
        let wish = controller.horizontal(input.velocity + last.surface.velocity);
        let target = coasting.move_towards(wish, controller.acceleration * dt);
        let gripped = grip * MAX_SLIPPERY_ACCELERATION.min(controller.acceleration) * dt;
        let steered = if grip < 1.0 { coasting.move_towards(target, gripped) } else { target };
        // Steering against a sideways force is cut by the strain, to nothing at the limit of
        // traction.
        let steered =
            steered - strain * (steered - coasting).dot(strain.normalize_or_zero()).min(0.0);

        // Until a path is found, the plan is to leave the ground.
        self.state.ground = None;
        self.step = LastStep { carry: carry + last.surface.velocity, ..default() };
        if let Some(jump) = input.jump {
            let climb = controller.along_slope(steered, normal).dot(mover.up).max(0.0);
            self.coasting =
                carry + coasting + mover.up * (jump + climb + bounce.dot(mover.up).max(0.0));
            self.velocity = self.coasting + steered - coasting;
            self.recoil = recoil(world, &ground, controller, jump);
            return;
        }
        if is_thrown {
            self.velocity = self.coasting;
            return;
        }
        let path = mover.walk(feet, steered, &ground);
        self.hits = path.walls;
        let Some(end) = path.end else {
            self.velocity = in_world(path.velocity);
            return;
        };
        let has_spin = spin.length() * grip > MIN_CHANGE;
        self.step = LastStep {
            feet,
            path: (end.feet - feet + last.lag) / dt,
            carry,
            spin: if has_spin { spin * grip } else { Vec3::ZERO },
            surface: last.surface,
            ..default()
        };
        self.velocity = carry + self.step.path + bounce;
        (self.state.velocity, self.state.ground) = (path.velocity, Some(end.ground));
        self.walk = Some(Walk {
            from: ground,
            coasting,
            target: path.velocity + (target - steered),
            wish,
            push_gain: last.pushing_at.map_or(Vec3::ZERO, |earlier| coasting - earlier),
            excluded: std::mem::take(&mut mover.solid.excluded_entities),
            ends_unconfirmed: mover.unconfirmed.contains(&end.ground.entity),
        });
    }

    /// Steers towards the horizontal velocity `wish`, relative to the last ground. The character
    /// keeps its momentum, and can only gain speed in the direction that it wants.
    fn steer_in_air(&mut self, wish: Vec3, dt: f32) {
        let Ok((heading, speed)) = Dir3::new_and_length(wish) else { return };
        let old = self.controller.horizontal(self.velocity - self.step.carry);
        let gain = (speed - old.dot(*heading)).clamp(0.0, self.controller.air_acceleration * dt);
        self.velocity += (old + heading * gain).clamp_length_max(old.length().max(speed)) - old;
    }
}

/// The one of two values that is nearer to zero, or zero if their signs differ.
fn minmod(a: f32, b: f32) -> f32 {
    a.min(b).max(0.0) + a.max(b).min(0.0)
}

/// `rotation`, turned by the shortest way so that its Y axis is `up`.
fn upright(rotation: Quat, up: Vec3) -> Quat {
    let own_up = (rotation * Vec3::Y).normalize_or(up);
    if own_up.distance(up) > 1e-3 { (rotation_arc(own_up, up) * rotation).unit() } else { rotation }
}

/// The velocity at which the ground's body carries the `feet` in this step, and its angular
/// velocity about `up`. On a turntable the feet move along the chord of their circle, since the
/// tangent would take them outwards.
fn carried(world: &CharacterWorld, ground: &CharacterGround, feet: Vec3, up: Dir3) -> (Vec3, Vec3) {
    let Some(body) = world.collider(ground.entity).map(|it| it.body()) else { return default() };
    let velocity = body.velocity_at(ground.point);
    let spin = body.velocity().angular.project_onto_normalized(*up);
    if spin == Vec3::ZERO {
        return (velocity, spin);
    }
    let center = Vec3::from(body.pose().transform_point(body.mass_properties().center.into()));
    let (arm, dt) = (feet - center, world.dt());
    let chord = (Quat::from_scaled_axis(spin * dt) * arm - arm) / dt;
    (velocity - spin.cross(ground.point - center) + chord, spin)
}

/// The body of a dynamic ground, and the linear and angular impulse of a jump on it. The impulse is
/// that of the two bodies' reduced mass, so a light body is pushed off no faster than the jump.
fn recoil(
    world: &CharacterWorld,
    ground: &CharacterGround,
    controller: &CharacterController,
    speed: f32,
) -> Option<(BodyId, Vec3, Vec3)> {
    let (mass, up) = (world.mass_data(ground.body)?, *controller.up);
    let inverse_mass = mass.inverse_effective_mass(up, ground.point) + controller.mass.recip();
    let impulse = -up * speed / inverse_mass;
    Some((world.body(ground.body?)?.id(), impulse, (ground.point - mass.center).cross(impulse)))
}

/// The free place for the feet that is nearest to the ground under a ragdoll's first limb. If there
/// is no ground, the capsule's middle takes the limb's place.
fn stand_up(mover: &Mover, ragdoll: &RagdollState) -> Vec3 {
    let (height, down) = (mover.controller.height, -mover.controller.up);
    let below = mover.cast_ray(ragdoll.position, down, height);
    let feet = ragdoll.position + down * below.map_or(height / 2.0, |hit| hit.distance);
    mover.depenetrate(feet, &mover.solid)
}
