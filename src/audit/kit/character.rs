//! Random rooms with characters in them, judged by what must hold in any of them.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::ecs::system::SystemState;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Distributions, FaultKind, Parameters};
use fastrand::Rng;

use super::{Stage, at};

/// Half the width of a room, and its height, in metres.
const ROOM: [f32; 2] = [4.0, 7.0];

/// The seconds for which the characters keep one input.
const LEG: f32 = 0.5;

/// How many inputs the characters get.
const LEGS: usize = 8;

/// The seconds for which the characters are left to come to rest.
const SETTLING: f32 = 2.5;

/// A closed room that moves steadily, with loose props and characters in it.
struct Room {
    body: Entity,
    /// In m/s.
    velocity: Vec3,
    props: Vec<Entity>,
    walkers: Vec<Walker>,
}

struct Walker {
    body: Entity,
    /// The speed at which it walks, in m/s.
    pace: f32,
}

/// A vector with each coordinate between −1 and 1.
fn in_cube(rng: &mut Rng) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.uniform(-1.0..=1.0)))
}

/// A floor, four walls and a ceiling, with steps, ramps, pillars and boulders, all under 2.5 m.
fn draw_fixtures(rng: &mut Rng) -> Vec<(Collider, Transform)> {
    let (is_mesh, [half, height]) = (rng.bool(), ROOM);
    let block = |[x, y, z]: [f32; 3]| match is_mesh {
        true => Collider::trimesh_from_mesh(&Cuboid::new(x, y, z).into()).expect("a box's mesh"),
        false => Collider::cuboid(x, y, z),
    };
    let side = 2.0 * half + 1.0;
    let mut fixtures = vec![(block([side, 0.4, side]), at(0.0, height + 0.2, 0.0))];
    for quarter in 0..4u8 {
        let yaw = Transform::from_rotation(Quat::from_rotation_y(f32::from(quarter) * FRAC_PI_2));
        fixtures.push((block([0.2, height + 2.0, side]), yaw * at(half + 0.1, height / 2.0, 0.0)));
    }
    fixtures.push(match rng.u8(..3) {
        0 => {
            let heights = (0..10).map(|_| (0..10).map(|_| rng.f32()).collect()).collect();
            (Collider::heightfield(heights, Vec3::new(side, rng.f32(), side)), at(0.0, 0.0, 0.0))
        }
        _ => (block([side, 1.0, side]), at(0.0, -0.5, 0.0)),
    });
    for _ in 0..rng.u8(..8) {
        let place = Transform::from_translation(in_cube(rng).with_y(0.0) * half)
            .with_rotation(Quat::from_rotation_y(rng.f32() * TAU));
        let [width, length] = [(); 2].map(|()| rng.uniform(0.3..=3.0));
        let tilt = Transform::from_rotation(Quat::from_rotation_z(rng.uniform(0.1..=1.3)));
        fixtures.push(match rng.u8(..4) {
            0 => (block([width, rng.uniform(0.1..=1.0), length]), place),
            1 => (block([3.0, 1.0, length]), place * tilt * at(0.0, -0.3, 0.0)),
            2 => (Collider::cylinder(width / 4.0, rng.uniform(0.2..=4.0)), place),
            _ => (Collider::sphere(width / 3.0), place),
        });
    }
    fixtures
}

impl Room {
    /// Spawns a room with up to four characters, and with props to make up `count` bodies.
    fn spawn(stage: &mut Stage, count: usize, rng: &mut Rng) -> Self {
        let velocity = if rng.chance(0.25) { in_cube(rng) * 15.0 } else { Vec3::ZERO };
        let kind = if velocity == Vec3::ZERO { RigidBody::Static } else { RigidBody::Kinematic };
        let body = stage.launch(kind, default(), velocity);
        draw_fixtures(rng).into_iter().for_each(|it| _ = stage.spawn((it, ChildOf(body))));
        let cell = |index: u8| {
            let [x, z] = [index % 4, index / 4].map(|it| 1.8 * (f32::from(it) - 1.5));
            at(x, 2.6, z)
        };
        let mut cells: Vec<_> = (0..16).map(cell).collect();
        rng.shuffle(&mut cells);
        let (starts, places) = cells[..count].split_at(rng.usize(1..=count.min(4)));
        let prop = |&place: &Transform| {
            let size = Vec3::splat(0.6) + in_cube(rng) * Vec3::new(0.4, 0.55, 0.4);
            let shape = match rng.u8(..5) {
                0 => Collider::sphere(size.y / 2.0),
                1 => Collider::cylinder(size.x / 2.0, size.y),
                _ => Collider::cuboid(size.x, size.y, size.z),
            };
            let prop = (RigidBody::Dynamic, shape, Mass(rng.log_uniform(1.0..=512.0)));
            stage.launch(prop, place * at(0.0, 0.6, 0.0), velocity)
        };
        let props = places.iter().map(prop).collect();
        let walker = |&start: &Transform| {
            let radius = rng.uniform(0.15..=0.5);
            let mut controller = CharacterController::new(radius, radius * rng.uniform(2.5..=6.0))
                .with_up(stage.rotation * Dir3::Y)
                .with_max_slope(rng.uniform(0.5..=1.0))
                .with_step_height(radius * rng.uniform(0.5..=1.5));
            controller.mass = rng.uniform(30.0..=150.0);
            Walker { body: stage.launch(controller, start, velocity), pace: rng.uniform(1.0..=7.0) }
        };
        Self { body, velocity, props, walkers: starts.iter().map(walker).collect() }
    }

    /// Where a body is in the room.
    fn place(&self, stage: &Stage, body: Entity) -> Vec3 {
        stage.position(body) - stage.position(self.body)
    }

    fn walker_places(&self, stage: &Stage) -> Vec<Vec3> {
        self.walkers.iter().map(|it| self.place(stage, it.body)).collect()
    }

    /// How fast a body moves through the room.
    fn speed(&self, stage: &Stage, body: Entity) -> f32 {
        stage.velocity(body).distance(self.velocity)
    }

    /// Runs, and checks that no character leaves the room, sinks into it, or flings itself or a prop.
    fn play(&self, stage: &mut Stage, seconds: f32) {
        let pace = self.walkers.iter().map(|it| it.pace).fold(0.0, f32::max);
        // What a fall through the whole room gives, on top of a run.
        let fastest = pace + (2.0 * stage.gravity * ROOM[1]).sqrt();
        let mut last = (stage.time(), self.walker_places(stage));
        stage.play(seconds, |stage| {
            for &prop in &self.props {
                stage.require(self.speed(stage, prop) < fastest + pace, "a prop is flung");
            }
            let (then, before) =
                std::mem::replace(&mut last, (stage.time(), self.walker_places(stage)));
            for ((walker, before), &place) in self.walkers.iter().zip(before).zip(&last.1) {
                let is_inside =
                    place.xz().abs().max_element() < ROOM[0] && (-0.6..ROOM[1]).contains(&place.y);
                stage.report_if(!is_inside, FaultKind::Escape, 1.0);
                let speed = (place - before).xz().length() / (stage.time() - then);
                stage.require(speed < pace + 7.0, "a character is flung");
                let radius = stage.get::<CharacterController>(walker.body).radius;
                let depth = self.depth_in_fixtures(stage, walker.body);
                stage.bound("a character's depth in the room", depth, 0.25 * radius);
            }
        });
    }

    fn depth_in_fixtures(&self, stage: &mut Stage, walker: Entity) -> f32 {
        let (shape, pose) =
            (stage.get::<Collider>(walker).clone(), *stage.get::<Transform>(walker));
        let loose = self.props.iter().copied().chain(self.walkers.iter().map(|it| it.body));
        let filter = SpatialQueryFilter::default().with_excluded_bodies(loose);
        let world = stage.app.world_mut();
        let mut state = SystemState::<SpatialQuery>::new(world);
        let spatial = state.get(world).expect("the plugin is there");
        let near = spatial.shape_contacts(&shape, pose.translation, pose.rotation, 0.0, &filter);
        near.first().map_or(0.0, |deepest| -deepest.distance)
    }
}

/// Characters walk and jump at random in a room. Left alone, each must come to rest on ground, from
/// which it could jump.
pub(super) fn room(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let room = Room::spawn(stage, parameters.count as usize, rng);
    room.play(stage, 1.0);
    for _ in 0..LEGS {
        for walker in &room.walkers {
            let heading = stage.rotation * Quat::from_rotation_y(rng.f32() * TAU) * Vec3::X;
            let mut input = stage.get_mut::<CharacterInput>(walker.body);
            input.velocity = heading * walker.pace;
            input.jump = rng.chance(0.25).then(|| rng.uniform(2.0..=5.0));
        }
        room.play(stage, LEG);
    }
    for walker in &room.walkers {
        stage.get_mut::<CharacterInput>(walker.body).velocity = Vec3::ZERO;
    }
    room.play(stage, SETTLING);
    let places = room.walker_places(stage);
    let rolling = room.props.iter().filter(|&&prop| room.speed(stage, prop) > 0.01);
    let rolling: Vec<_> = rolling.map(|&prop| room.place(stage, prop)).collect();
    room.play(stage, LEG);
    for (walker, place) in room.walkers.iter().zip(places) {
        // A prop that rolls on may rightly carry or shove a character.
        if stage.verdict.is_final() || rolling.iter().any(|prop| prop.distance(place) < 2.0) {
            continue;
        }
        let is_grounded = stage.get::<CharacterState>(walker.body).ground().is_some();
        stage.require(is_grounded, "a character has no ground");
        stage.bound("a character's creep", room.place(stage, walker.body).distance(place), 0.02);
    }
}
