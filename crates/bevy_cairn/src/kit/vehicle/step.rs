//! Casts the wheels, and turns their impulses into forces for the step.

use std::f32::consts::TAU;

use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::tyres::{self, Motion, RECOVERY, Tyre};
use crate::kit::bodies::{Body, Mobility, Push, Urge};
use crate::prelude::*;

/// Wheels pass through bodies under this share of the vehicle's mass, which their load would shoot away.
const DEBRIS: f32 = 0.01;

/// The least cosine between a wheel's strut and the normal of ground that it can roll on.
const UPRIGHT: f32 = 0.3;

/// A vehicle may sleep below this speed, in m/s and rad/s. The usual threshold would catch it swaying.
const AT_REST: f32 = 2e-3;

#[derive(QueryData)]
pub(super) struct Chassis {
    entity: Entity,
    controls: &'static Vehicle,
    body: Body,
    velocity: (&'static LinearVelocity, &'static AngularVelocity),
    children: &'static Children,
    scale: &'static GlobalTransform,
    gravity_scale: Option<&'static GravityScale>,
    asleep: Has<Sleeping>,
}

#[derive(SystemParam)]
pub(super) struct Terrain<'w, 's> {
    spatial: SpatialQuery<'w, 's>,
    bodies: Query<'w, 's, Body>,
    owners: Query<'w, 's, &'static ColliderOf>,
    layers: Query<'w, 's, &'static CollisionLayers>,
    frictions: Query<'w, 's, &'static Friction>,
    default_friction: If<Res<'w, DefaultFriction>>,
    gravity: If<Res<'w, Gravity>>,
    time: Res<'w, Time>,
}

type Wheels<'w, 's> =
    Query<'w, 's, (&'static Wheel, &'static mut WheelState, &'static mut Transform)>;

pub(super) fn roll(
    vehicles: Query<Chassis>,
    mut wheels: Wheels,
    terrain: Terrain,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) -> Vec<Push> {
    let mut pushes = Vec::new();
    for chassis in &vehicles {
        // With bad controls it coasts, and without a bad wheel it limps.
        let controls = faults.check::<Vehicle, _>(chassis.entity, chassis.controls.checked());
        let Some(mut rig) = Rig::new(&chassis, controls.unwrap_or_default(), &terrain) else {
            continue;
        };
        let mut is_sound = |&entity: &Entity| {
            let checked = wheels.get(entity).map(|(wheel, ..)| wheel.check());
            checked.is_ok_and(|checked| faults.check::<Wheel, _>(entity, checked).is_some())
        };
        let sound: Vec<_> = chassis.children.iter().filter(|entity| is_sound(entity)).collect();
        let states =
            rig.solve(wheels.iter_many(&sound).map(|(wheel, state, _)| (*wheel, *state)).collect());

        let urge = rig.urge();
        if chassis.asleep && urge == Urge::Moving {
            // Where its ground has vanished, there is no force to wake it.
            commands.queue(WakeBody(chassis.entity));
        }
        for (&entity, new) in sound.iter().zip(states) {
            let Ok((wheel, mut state, mut transform)) = wheels.get_mut(entity) else { continue };
            if let Some(WheelContact { entity, point, force, .. }) = new.contact {
                pushes.push(Push { body: chassis.entity, force, point, urge });
                let ground = terrain.dynamic_body(entity);
                pushes.extend(ground.map(|(body, _)| Push { body, force: -force, point, urge }));
            }
            let hub = wheel.anchor - Vec3::Y * (wheel.travel - new.compression);
            let rotation = Quat::from_rotation_y(new.steering) * Quat::from_rotation_x(-new.angle);
            let translation = hub / chassis.scale.scale();
            transform.set_if_neq(Transform { translation, rotation, ..*transform });
            state.set_if_neq(new);
        }
    }
    pushes
}

impl Terrain<'_, '_> {
    fn dynamic_body(&self, collider: Entity) -> Option<(Entity, Mobility)> {
        let body = self.owners.get(collider).ok()?.body;
        Some((body, self.bodies.get(body).ok()?.mobility()?))
    }

    fn layers(&self, entity: Entity) -> CollisionLayers {
        self.layers.get(entity).copied().unwrap_or_default()
    }

    fn friction(&self, tyre: Friction, hit: &RayHitData, skidding: bool) -> f32 {
        let own = self.frictions.iter_many(std::iter::once(hit.entity).chain(hit.body)).next();
        let ground = own.copied().unwrap_or(self.default_friction.0.0);
        let coefficient = |friction: Friction| match skidding {
            true => friction.dynamic_coefficient,
            false => friction.dynamic_coefficient.max(friction.static_coefficient),
        };
        tyre.combine_rule
            .max(ground.combine_rule)
            .mix(coefficient(tyre), coefficient(ground))
            .max(0.0)
    }
}

/// One vehicle in one step.
struct Rig<'a> {
    terrain: &'a Terrain<'a, 'a>,
    entity: Entity,
    controls: Vehicle,
    pose: Isometry3d,
    /// At the start of the step, and as foreseen for its end.
    start: Motion,
    end: Motion,
    /// The dynamic bodies under its wheels.
    ground_bodies: Vec<Entity>,
    grounds: Vec<Motion>,
}

impl<'a> Rig<'a> {
    fn new(chassis: &ChassisItem, controls: Vehicle, terrain: &'a Terrain) -> Option<Self> {
        let (linear, angular) = (chassis.velocity.0.0, chassis.velocity.1.0);
        let start = Motion { mobility: chassis.body.mobility()?, linear, angular };
        let gravity = terrain.gravity.0.0 * chassis.gravity_scale.map_or(1.0, |scale| scale.0);
        let end = Motion { linear: linear + gravity * terrain.time.delta_secs(), ..start };
        let (entity, pose) = (chassis.entity, chassis.body.pose());
        // Physics itself reports a body that is not finite.
        let rig = Self {
            terrain,
            entity,
            controls,
            pose,
            start,
            end,
            ground_bodies: vec![],
            grounds: vec![],
        };
        (end.at(Vec3::ZERO).is_finite() && pose.rotation.is_normalized()).then_some(rig)
    }

    /// Ackermann's angle, by which all wheels roll about one point on the line z = `pivot`.
    fn steering(&self, wheel: &Wheel, pivot: f32) -> f32 {
        let (sin, cos) = ops::sin_cos(self.controls.steering * wheel.steering_angle);
        let base = pivot - wheel.anchor.z;
        let spread = if base.abs() > wheel.radius { wheel.anchor.x / base } else { 0.0 };
        ops::atan2(sin, cos + spread * sin)
    }

    fn urge(&self) -> Urge {
        let is_still =
            |motion: Motion| motion.linear.length().max(motion.angular.length()) < AT_REST;
        if is_still(self.start) && is_still(self.end) { Urge::Resting } else { Urge::Moving }
    }

    /// The wheels' next states.
    fn solve(&mut self, wheels: Vec<(Wheel, WheelState)>) -> Vec<WheelState> {
        let dt = self.terrain.time.delta_secs();
        let (mut states, mut tyres) = (Vec::new(), Vec::new());
        let fixed = wheels.iter().filter(|(wheel, _)| wheel.steering_angle == 0.0);
        let pivot = fixed.clone().map(|(wheel, _)| wheel.anchor.z).sum::<f32>()
            / fixed.count().max(1) as f32;
        for (wheel, mut state) in wheels {
            state.steering = self.steering(&wheel, pivot);
            match self.cast(&wheel) {
                Some(hit) => tyres.push(self.touch(&wheel, &mut state, &hit)),
                None => {
                    let spin = if self.controls.brake > 0.0 { 0.0 } else { state.spin };
                    state = WheelState { spin, compression: 0.0, contact: None, ..state };
                }
            }
            states.push(state);
        }
        tyres::solve(&mut self.end, &mut self.grounds, &mut tyres);

        let touching =
            states.iter_mut().filter_map(|state| Some((state.contact.as_mut()?, &mut state.spin)));
        for ((contact, spin), tyre) in touching.zip(&tyres) {
            (contact.force, contact.skidding) = (tyre.axes * tyre.impulse / dt, tyre.skidding);
            if tyre.skidding {
                contact.creep = Vec3::ZERO;
            }
            if tyre.locked {
                *spin = 0.0;
            } else {
                contact.creep = contact.creep.project_onto_normalized(tyre.axes.y_axis);
            }
        }
        states.iter_mut().for_each(|state| state.angle = (state.angle + state.spin * dt) % TAU);
        states
    }

    fn cast(&self, wheel: &Wheel) -> Option<RayHitData> {
        let (terrain, own) = (self.terrain, self.terrain.layers(self.entity));
        let bears = |collider| {
            let is_debris = |mass| mass < DEBRIS * self.start.mobility.mass;
            own.interacts_with(terrain.layers(collider))
                && !terrain.dynamic_body(collider).is_some_and(|(_, body)| is_debris(body.mass))
        };
        let filter =
            SpatialQueryFilter::default().with_excluded_bodies([self.entity]).without_sensors();
        let (origin, down) = (self.pose * wheel.anchor, self.pose.rotation * Dir3::NEG_Y);
        let reach = wheel.travel + wheel.radius;
        let hit = terrain.spatial.cast_ray_predicate(origin, down, reach, true, &filter, &bears)?;
        (hit.distance > 0.0 && -hit.normal.dot(*down) >= UPRIGHT).then_some(hit)
    }

    /// Puts a wheel on the ground that it hit.
    fn touch(&mut self, wheel: &Wheel, state: &mut WheelState, hit: &RayHitData) -> Tyre {
        let (dt, normal, strut) =
            (self.terrain.time.delta_secs(), hit.normal, self.pose.rotation * Vec3::Y);
        let point = self.pose * wheel.anchor - strut * hit.distance;
        let forward = normal
            .cross(self.pose.rotation * Quat::from_rotation_y(state.steering) * Vec3::X)
            .normalize();
        let axes = Mat3::from_cols(forward, normal.cross(forward), normal);

        let old = state.contact;
        let ground_velocity =
            self.terrain.spatial.velocity_at(hit.entity, point).unwrap_or_default();
        let slip = self.start.at(point) - ground_velocity;
        let creep = old.filter(|old| !old.skidding).map_or(Vec3::ZERO, |old| old.creep + slip * dt);
        // Only what crept along a wheel that was held is drawn back.
        let creep = creep.reject_from_normalized(normal);
        let creep = if state.spin == 0.0 { creep } else { creep.reject_from_normalized(forward) };
        let (force, skidding) = old.map_or((Vec3::ZERO, false), |old| (old.force, old.skidding));
        // What else holds the ground is not known, so it is taken to gain what it did in the last step.
        let same_ground = old.filter(|old| old.entity == hit.entity);
        let gain = same_ground.map_or(Vec3::ZERO, |old| ground_velocity - old.ground_velocity);

        let room = hit.distance - wheel.radius;
        state.compression = wheel.travel - room.max(0.0);
        state.spin = slip.dot(forward) / wheel.radius;
        let entity = hit.entity;
        state.contact =
            Some(WheelContact { entity, point, normal, force, skidding, creep, ground_velocity });

        // Implicit Euler on the strut, which moves by 1/lean for each unit along the normal.
        let lean = normal.dot(strut);
        Tyre {
            point,
            axes,
            ground: self.ground_index(hit.entity),
            target: axes.transpose() * (ground_velocity + gain - creep * RECOVERY / dt),
            preload: wheel.stiffness * state.compression * dt / lean,
            resistance: (wheel.damping + wheel.stiffness * dt / 2.0) * dt / (lean * lean),
            stop: -room.max(room * RECOVERY) * lean / dt,
            drive: self.controls.throttle * wheel.drive_torque / wheel.radius * dt,
            brake: self.controls.brake * wheel.brake_torque / wheel.radius * dt,
            rolling_resistance: wheel.rolling_resistance,
            friction: self.terrain.friction(wheel.friction, hit, skidding),
            impulse: axes.transpose() * force * dt,
            skidding,
            locked: false,
        }
    }

    fn ground_index(&mut self, collider: Entity) -> Option<usize> {
        let (body, mobility) = self.terrain.dynamic_body(collider)?;
        self.ground_bodies.iter().position(|&known| known == body).or_else(|| {
            self.ground_bodies.push(body);
            self.grounds.push(Motion { mobility, linear: Vec3::ZERO, angular: Vec3::ZERO });
            Some(self.grounds.len() - 1)
        })
    }
}
