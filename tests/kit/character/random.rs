//! Random rooms with characters in them, judged by what must hold in any of them.
//!
//! `CAIRN_CHARACTER_SCENES` sets the number of scenes, and `CAIRN_CHARACTER_SEED` the first seed.

use fastrand::Rng;

use super::*;

/// Half the width of a room, and its height, in metres.
const ROOM: [f32; 2] = [4.0, 7.0];

/// The seconds for which the characters keep one input.
const LEG: f32 = 0.5;

/// The seconds for which the characters are left to come to rest.
const SETTLING: f32 = 2.5;

/// A closed room and what happens in it. Places and velocities are in the room's frame.
struct Scene {
    rate: f64,
    /// The rotation of the room and of gravity.
    turn: Quat,
    /// The steady velocity of the room, in m/s.
    velocity: Vec3,
    /// The walls, and everything else that is fixed to the room.
    fixtures: Vec<(Collider, Transform)>,
    /// Dynamic bodies, with their masses.
    props: Vec<(Collider, f32, Vec3)>,
    walkers: Vec<Walker>,
}

struct Walker {
    controller: CharacterController,
    start: Vec3,
    /// The wanted velocity and the jump, for each leg.
    legs: Vec<(Vec3, Option<f32>)>,
}

fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

/// A floor, four walls and a ceiling, with steps, ramps, pillars and boulders, all under 2.5 m.
fn draw_fixtures(rng: &mut Rng) -> Vec<(Collider, Transform)> {
    let (is_mesh, [half, height]) = (rng.bool(), ROOM);
    let block =
        |[x, y, z]: [f32; 3]| if is_mesh { box_mesh(x, y, z) } else { Collider::cuboid(x, y, z) };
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
        let place = Transform::from_translation(random_vector(rng).with_y(0.0) * half)
            .with_rotation(Quat::from_rotation_y(rng.f32() * TAU));
        let [width, length] = [(); 2].map(|()| between(rng, 0.3, 3.0));
        let tilt = Transform::from_rotation(Quat::from_rotation_z(between(rng, 0.1, 1.3)));
        fixtures.push(match rng.u8(..4) {
            0 => (block([width, between(rng, 0.1, 1.0), length]), place),
            1 => (block([3.0, 1.0, length]), place * tilt * at(0.0, -0.3, 0.0)),
            2 => (Collider::cylinder(width / 4.0, between(rng, 0.2, 4.0)), place),
            _ => (Collider::sphere(width / 3.0), place),
        });
    }
    fixtures
}

fn draw(seed: u64) -> Scene {
    let rng = &mut Rng::with_seed(seed);
    let turn = if rng.bool() { random_rotation(rng) } else { Quat::IDENTITY };
    let mut cells: Vec<_> = (0..16u8)
        .map(|cell| {
            Vec3::new(f32::from(cell % 4) - 1.5, 0.0, f32::from(cell / 4) - 1.5) * 1.8
                + Vec3::Y * 2.6
        })
        .collect();
    rng.shuffle(&mut cells);
    let props = cells.drain(..rng.usize(..6)).map(|place| {
        let size = Vec3::splat(0.6) + random_vector(rng) * Vec3::new(0.4, 0.55, 0.4);
        let shape = match rng.u8(..5) {
            0 => Collider::sphere(size.y / 2.0),
            1 => Collider::cylinder(size.x / 2.0, size.y),
            _ => Collider::cuboid(size.x, size.y, size.z),
        };
        (shape, 2f32.powf(between(rng, 0.0, 9.0)), place + Vec3::Y * 0.6)
    });
    let props = props.collect();
    let walkers = cells.drain(..rng.usize(1..5)).map(|start| {
        let radius = between(rng, 0.15, 0.5);
        let mut controller = CharacterController::new(radius, radius * between(rng, 2.5, 6.0))
            .with_up(turn * Dir3::Y)
            .with_max_slope(between(rng, 0.5, 1.0))
            .with_step_height(radius * between(rng, 0.5, 1.5));
        controller.mass = between(rng, 30.0, 150.0);
        let pace = between(rng, 1.0, 7.0);
        let leg = |_| {
            let heading = Quat::from_rotation_y(rng.f32() * TAU) * Vec3::X;
            (heading * pace, (rng.u8(..4) == 0).then(|| between(rng, 2.0, 5.0)))
        };
        Walker { controller, start, legs: (0..8).map(leg).collect() }
    });
    Scene {
        walkers: walkers.collect(),
        rate: [30.0, 50.0, 60.0, 64.0, 90.0, 144.0][rng.usize(..6)],
        turn,
        velocity: if rng.u8(..4) == 0 { random_vector(rng) * 15.0 } else { Vec3::ZERO },
        fixtures: draw_fixtures(rng),
        props,
    }
}

/// A scene that is being played.
struct Run<'a> {
    scene: &'a Scene,
    sim: Sim,
    room: Entity,
    props: Vec<Entity>,
    walkers: Vec<Entity>,
}

impl<'a> Run<'a> {
    fn start(scene: &'a Scene) -> Self {
        let mut sim = Sim::with_kit().at_rate(scene.rate);
        sim.insert_resource(Gravity(scene.turn * Vec3::NEG_Y * G));
        let frame = Transform::from_rotation(scene.turn);
        let moving = |place| {
            (
                frame * Transform::from_translation(place),
                LinearVelocity(scene.turn * scene.velocity),
            )
        };
        let kind =
            if scene.velocity == Vec3::ZERO { RigidBody::Static } else { RigidBody::Kinematic };
        let room = sim.spawn((kind, moving(Vec3::ZERO)));
        scene.fixtures.iter().for_each(|it| _ = sim.spawn((it.clone(), ChildOf(room))));
        let props = scene.props.iter().map(|(shape, mass, place)| {
            sim.spawn((RigidBody::Dynamic, shape.clone(), Mass(*mass), moving(*place)))
        });
        let props = props.collect();
        let walkers =
            scene.walkers.iter().map(|it| sim.spawn((it.controller, moving(it.start)))).collect();
        Self { scene, sim, room, props, walkers }
    }

    fn place(&self, body: Entity) -> Vec3 {
        self.scene.turn.inverse() * (self.sim.position(body) - self.sim.position(self.room))
    }

    fn velocity(&self, body: Entity) -> Vec3 {
        self.scene.turn.inverse() * self.sim.velocity(body) - self.scene.velocity
    }

    /// Runs, and stops at the first step in which something is wrong.
    fn play(&mut self, seconds: f32) -> Result<(), String> {
        let (scene, dt) = (self.scene, self.sim.dt());
        let pace = scene.walkers.iter().map(|it| it.legs[0].0.length()).fold(0.0, f32::max);
        // What a fall through the whole room gives, on top of a run.
        let fastest = pace + (2.0 * G * ROOM[1]).sqrt();
        for _ in 0..(seconds / dt).round() as usize {
            let before: Vec<_> = self.walkers.iter().map(|&it| self.place(it)).collect();
            self.sim.update();
            ensure(self.sim.errors().is_empty(), "errors", self.sim.errors())?;
            ensure(
                self.sim.stats().clamped_bodies == 0,
                "bodies are clamped:",
                self.sim.stats().clamped_bodies,
            )?;
            for &prop in &self.props {
                let speed = self.velocity(prop).length();
                ensure(speed < fastest + pace, "a prop is flung at", speed)?;
            }
            for ((&walker, before), it) in
                self.walkers.clone().iter().zip(before).zip(&scene.walkers)
            {
                let (place, controller) = (self.place(walker), it.controller);
                let is_inside =
                    place.xz().abs().max_element() < ROOM[0] && (-0.6..ROOM[1]).contains(&place.y);
                ensure(is_inside, "a character has left the room, to", place)?;
                let speed = (place - before).xz().length() / dt;
                ensure(speed < pace + 7.0, "a character is flung at", speed)?;
                let depth = self.depth_in_fixtures(walker) / controller.radius;
                ensure(depth < 0.25, "a character has sunk in by radii:", depth)?;
            }
        }
        Ok(())
    }

    fn depth_in_fixtures(&mut self, walker: Entity) -> f32 {
        let (shape, place) =
            (self.sim.get::<Collider>(walker).clone(), *self.sim.get::<Transform>(walker));
        let filter = SpatialQueryFilter::default()
            .with_excluded_bodies(self.props.iter().chain(&self.walkers).copied());
        let near = self
            .sim
            .ask(|it| it.shape_contacts(&shape, place.translation, place.rotation, 0.0, &filter));
        near.first().map_or(0.0, |deepest| -deepest.distance)
    }
}

fn ensure(holds: bool, what: &str, value: impl std::fmt::Debug) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{what} {value:?}")) }
}

/// Plays a scene. No character may leave the room, sink into it, or fling itself or a prop. Left
/// alone, each must come to rest on ground, from which it could jump.
fn judge(scene: &Scene) -> Result<(), String> {
    let mut run = Run::start(scene);
    run.play(1.0)?;
    for leg in 0..scene.walkers[0].legs.len() {
        for (&walker, it) in run.walkers.iter().zip(&scene.walkers) {
            let mut input = run.sim.change::<CharacterInput>(walker);
            (input.velocity, input.jump) = (scene.turn * it.legs[leg].0, it.legs[leg].1);
        }
        run.play(LEG)?;
    }
    run.walkers.iter().for_each(|&walker| run.sim.head(walker, Vec3::ZERO));
    run.play(SETTLING)?;
    let places: Vec<_> = run.walkers.iter().map(|&it| run.place(it)).collect();
    let is_rolling = |&prop: &Entity| run.velocity(prop).length() > 0.01;
    let rolling: Vec<_> =
        run.props.iter().copied().filter(is_rolling).map(|it| run.place(it)).collect();
    run.play(LEG)?;
    for (&walker, place) in run.walkers.iter().zip(places) {
        // A prop that rolls on may rightly carry or shove a character.
        if rolling.iter().any(|prop| prop.distance(place) < 2.0) {
            continue;
        }
        let ground = run.sim.ground(walker);
        ensure(ground.is_some(), "a character has no ground at", (walker, place))?;
        let creep = run.place(walker).distance(place);
        ensure(creep < 0.02, "a character does not come to rest:", (walker, creep))?;
    }
    Ok(())
}

#[test]
fn random_scenes_are_sound() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count): (u64, u64) =
        (setting("CAIRN_CHARACTER_SEED", 0), setting("CAIRN_CHARACTER_SCENES", 4));
    let fault = |seed| Some(format!("seed {seed}: {}", judge(&draw(seed)).err()?));
    let faults: Vec<_> = (first..first + count).filter_map(fault).collect();
    assert!(faults.is_empty(), "{} of {count} scenes fail:\n{}", faults.len(), faults.join("\n"));
}
