//! The vehicle's system, which runs before the solver. It casts the wheels, has `tyres` solve their
//! impulses, writes each wheel's state and `Transform`, and returns the forces for the step.

use std::f32::consts::TAU;

use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::tyres::{self, BAUMGARTE, SolverBody, Tyre};
use crate::kit::bodies::{Body, MassData, PointForce, Waking};
use crate::prelude::*;

/// Wheels pass through bodies under this share of the vehicle's mass, because a wheel's load would
/// shoot such a body away.
const MIN_GROUND_MASS_RATIO: f32 = 0.01;

/// The least cosine between a wheel's strut and the normal of ground that it can roll on.
const MIN_GROUND_COSINE: f32 = 0.3;

/// A vehicle may sleep below this speed, in m/s and rad/s. With the usual threshold it would fall
/// asleep while it still sways.
const SLEEP_SPEED: f32 = 2e-3;

/// What is read of a vehicle's body.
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

/// What a vehicle reads of the world.
#[derive(SystemParam)]
pub(super) struct VehicleWorld<'w, 's> {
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

/// Updates every vehicle's wheels, and returns their forces on the vehicle and on its ground.
pub(super) fn update_vehicles(
    vehicles: Query<Chassis>,
    mut wheels: Wheels,
    world: VehicleWorld,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) -> Vec<PointForce> {
    let mut point_forces = Vec::new();
    for chassis in &vehicles {
        // Invalid controls count as released, and an invalid wheel is left out.
        let controls = faults.check::<Vehicle, _>(chassis.entity, chassis.controls.checked());
        let Some(mut step) = VehicleStep::new(&chassis, controls.unwrap_or_default(), &world)
        else {
            continue;
        };
        let mut is_valid = |&entity: &Entity| {
            let checked = wheels.get(entity).map(|(wheel, ..)| wheel.check());
            checked.is_ok_and(|checked| faults.check::<Wheel, _>(entity, checked).is_some())
        };
        let valid: Vec<_> = chassis.children.iter().filter(|entity| is_valid(entity)).collect();
        let states = step
            .solve(wheels.iter_many(&valid).map(|(wheel, state, _)| (*wheel, *state)).collect());

        let waking = step.waking();
        if chassis.asleep && waking == Waking::Wake {
            // A vehicle whose ground has vanished gets no force that would wake it.
            commands.queue(WakeBody(chassis.entity));
        }
        for (&entity, new) in valid.iter().zip(states) {
            let Ok((wheel, mut state, mut transform)) = wheels.get_mut(entity) else { continue };
            if let Some(WheelContact { entity, point, force, .. }) = new.contact {
                point_forces.push(PointForce { body: chassis.entity, force, point, waking });
                let ground = world.dynamic_body(entity);
                point_forces.extend(ground.map(|(body, _)| PointForce {
                    body,
                    force: -force,
                    point,
                    waking,
                }));
            }
            let hub = wheel.anchor - Vec3::Y * (wheel.travel - new.compression);
            let rotation = Quat::from_rotation_y(new.steering) * Quat::from_rotation_x(-new.angle);
            let translation = hub / chassis.scale.scale();
            transform.set_if_neq(Transform { translation, rotation, ..*transform });
            state.set_if_neq(new);
        }
    }
    point_forces
}

impl VehicleWorld<'_, '_> {
    /// The body of a collider and its mass data, if it is dynamic.
    fn dynamic_body(&self, collider: Entity) -> Option<(Entity, MassData)> {
        let body = self.owners.get(collider).ok()?.body;
        Some((body, self.bodies.get(body).ok()?.mass_data()?))
    }

    fn layers(&self, entity: Entity) -> CollisionLayers {
        self.layers.get(entity).copied().unwrap_or_default()
    }

    /// The coefficient of friction between a tyre and the ground that it hit.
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

/// The state in which one vehicle's wheels are solved for one step.
struct VehicleStep<'a> {
    world: &'a VehicleWorld<'a, 'a>,
    entity: Entity,
    controls: Vehicle,
    pose: Isometry3d,
    /// The chassis at the start of the step.
    start: SolverBody,
    /// The chassis as predicted for the end of the step.
    end: SolverBody,
    /// The dynamic bodies under the wheels.
    ground_bodies: Vec<Entity>,
    /// The change of velocity of each of `ground_bodies`.
    grounds: Vec<SolverBody>,
}

impl<'a> VehicleStep<'a> {
    fn new(chassis: &ChassisItem, controls: Vehicle, world: &'a VehicleWorld) -> Option<Self> {
        let (linear, angular) = (chassis.velocity.0.0, chassis.velocity.1.0);
        let start = SolverBody { mass_data: chassis.body.mass_data()?, linear, angular };
        let gravity = world.gravity.0.0 * chassis.gravity_scale.map_or(1.0, |scale| scale.0);
        let end = SolverBody { linear: linear + gravity * world.time.delta_secs(), ..start };
        let (entity, pose) = (chassis.entity, chassis.body.pose());
        // Physics itself reports a body that is not finite.
        let step = Self {
            world,
            entity,
            controls,
            pose,
            start,
            end,
            ground_bodies: vec![],
            grounds: vec![],
        };
        (end.velocity_at(Vec3::ZERO).is_finite() && pose.rotation.is_normalized()).then_some(step)
    }

    /// Ackermann's angle, by which all wheels roll about one point on the line z = `pivot`.
    fn steering(&self, wheel: &Wheel, pivot: f32) -> f32 {
        let (sin, cos) = ops::sin_cos(self.controls.steering * wheel.steering_angle);
        let base = pivot - wheel.anchor.z;
        let spread = if base.abs() > wheel.radius { wheel.anchor.x / base } else { 0.0 };
        ops::atan2(sin, cos + spread * sin)
    }

    /// Whether the wheels' forces wake the bodies. They do not if the vehicle is at rest at both
    /// the start and the end of the step.
    fn waking(&self) -> Waking {
        let is_still =
            |motion: SolverBody| motion.linear.length().max(motion.angular.length()) < SLEEP_SPEED;
        if is_still(self.start) && is_still(self.end) { Waking::LetSleep } else { Waking::Wake }
    }

    /// Casts the wheels and solves their impulses. Returns each wheel's next state.
    fn solve(&mut self, wheels: Vec<(Wheel, WheelState)>) -> Vec<WheelState> {
        let dt = self.world.time.delta_secs();
        let (mut states, mut tyres) = (Vec::new(), Vec::new());
        let fixed = wheels.iter().filter(|(wheel, _)| wheel.steering_angle == 0.0);
        let pivot = fixed.clone().map(|(wheel, _)| wheel.anchor.z).sum::<f32>()
            / fixed.count().max(1) as f32;
        for (wheel, mut state) in wheels {
            state.steering = self.steering(&wheel, pivot);
            match self.cast(&wheel) {
                Some(hit) => tyres.push(self.make_tyre(&wheel, &mut state, &hit)),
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

    /// The ground within a wheel's reach, if it can roll on that.
    fn cast(&self, wheel: &Wheel) -> Option<RayHitData> {
        let (world, own) = (self.world, self.world.layers(self.entity));
        let is_ground = |collider| {
            let is_debris = |mass| mass < MIN_GROUND_MASS_RATIO * self.start.mass_data.mass;
            own.interacts_with(world.layers(collider))
                && !world.dynamic_body(collider).is_some_and(|(_, body)| is_debris(body.mass))
        };
        let filter =
            SpatialQueryFilter::default().with_excluded_bodies([self.entity]).without_sensors();
        let (origin, down) = (self.pose * wheel.anchor, self.pose.rotation * Dir3::NEG_Y);
        let reach = wheel.travel + wheel.radius;
        let hit =
            world.spatial.cast_ray_predicate(origin, down, reach, true, &filter, &is_ground)?;
        (hit.distance > 0.0 && -hit.normal.dot(*down) >= MIN_GROUND_COSINE).then_some(hit)
    }

    /// Puts a wheel's state on the ground that it hit, and returns its constraint for the solver.
    fn make_tyre(&mut self, wheel: &Wheel, state: &mut WheelState, hit: &RayHitData) -> Tyre {
        let (dt, normal, strut) =
            (self.world.time.delta_secs(), hit.normal, self.pose.rotation * Vec3::Y);
        let point = self.pose * wheel.anchor - strut * hit.distance;
        let forward = normal
            .cross(self.pose.rotation * Quat::from_rotation_y(state.steering) * Vec3::X)
            .normalize();
        let axes = Mat3::from_cols(forward, normal.cross(forward), normal);

        let old = state.contact;
        let ground_velocity = self.world.spatial.velocity_at(hit.entity, point).unwrap_or_default();
        let slip = self.start.velocity_at(point) - ground_velocity;
        let creep = old.filter(|old| !old.skidding).map_or(Vec3::ZERO, |old| old.creep + slip * dt);
        // Drift along a wheel's rolling direction is drawn back only if the brake held the wheel.
        let creep = creep.reject_from_normalized(normal);
        let creep = if state.spin == 0.0 { creep } else { creep.reject_from_normalized(forward) };
        let (force, skidding) = old.map_or((Vec3::ZERO, false), |old| (old.force, old.skidding));
        // The other forces on the ground are not known, so it is taken to gain as much velocity as
        // in the last step.
        let same_ground = old.filter(|old| old.entity == hit.entity);
        let gain = same_ground.map_or(Vec3::ZERO, |old| ground_velocity - old.ground_velocity);

        let room = hit.distance - wheel.radius;
        state.compression = wheel.travel - room.max(0.0);
        state.spin = slip.dot(forward) / wheel.radius;
        let entity = hit.entity;
        state.contact =
            Some(WheelContact { entity, point, normal, force, skidding, creep, ground_velocity });

        // Implicit Euler on the strut, which moves by `1 / cosine` for each unit along the normal.
        let cosine = normal.dot(strut);
        Tyre {
            point,
            axes,
            ground: self.ground_index(hit.entity),
            target: axes.transpose() * (ground_velocity + gain - creep * BAUMGARTE / dt),
            preload: wheel.stiffness * state.compression * dt / cosine,
            implicit_damping: (wheel.damping + wheel.stiffness * dt / 2.0) * dt / (cosine * cosine),
            min_normal_speed: -room.max(room * BAUMGARTE) * cosine / dt,
            drive: self.controls.throttle * wheel.drive_torque / wheel.radius * dt,
            brake: self.controls.brake * wheel.brake_torque / wheel.radius * dt,
            rolling_resistance: wheel.rolling_resistance,
            friction: self.world.friction(wheel.friction, hit, skidding),
            impulse: axes.transpose() * force * dt,
            skidding,
            locked: false,
        }
    }

    /// The index in `grounds` of a collider's body, if that is dynamic. It is added if it is new.
    fn ground_index(&mut self, collider: Entity) -> Option<usize> {
        let (body, mass_data) = self.world.dynamic_body(collider)?;
        self.ground_bodies.iter().position(|&known| known == body).or_else(|| {
            self.ground_bodies.push(body);
            self.grounds.push(SolverBody { mass_data, linear: Vec3::ZERO, angular: Vec3::ZERO });
            Some(self.grounds.len() - 1)
        })
    }
}
