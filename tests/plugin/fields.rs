//! Gravity fields, wind, water and explosions as components and commands.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::RunSystemOnce;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[test]
fn a_pool_follows_its_parent_and_its_scale_and_goes_with_its_entity() {
    let mut sim = Sim::new();
    let garden = sim.spawn(at(10.0, 1.0, 0.0).with_scale(Vec3::splat(2.0)));
    let pool = sim.spawn((
        Water::default(),
        FieldRegion(Collider::cuboid(2.0, 2.0, 2.0)),
        ChildOf(garden),
    ));
    let ball = sim.ball(0.25, (ColliderDensity(500.0), at(11.5, 4.0, 0.0)));
    sim.run(15.0);
    assert_near(sim.position(ball).y, 3.0, 2e-3);
    assert!(sim.is_asleep(ball) && sim.top(9.0).is_none());
    let depths = |fields: FieldQuery| [9.0, 13.0].map(|x| fields.water_depth_at(vec3(x, 2.5, 0.0)));
    assert_eq!(sim.world_mut().run_system_once(depths).unwrap(), [Some(0.5), None]);

    MoveOrigin(DVec3::splat(1e6)).apply(sim.world_mut());
    sim.steps(2);
    assert!(sim.is_asleep(ball));
    sim.edit(pool).insert(Disabled);
    sim.run(0.5);
    assert_near(sim.velocity(ball).y, -0.5 * G, 1e-3);
}

#[test]
fn a_field_acts_only_on_its_layers() {
    let mut sim = Sim::new();
    sim.spawn((
        GravityField::uniform(Vec3::Y),
        Transform::from_rotation(Quat::from_rotation_z(-std::f32::consts::FRAC_PI_2)),
        CollisionLayers::new(1, 2),
    ));
    let [plain, chosen] = [1, 2]
        .map(|layer| sim.ball(0.1, (CollisionLayers::new(layer, 1), at(0.0, 0.0, layer as f32))));
    sim.run(1.0);
    assert_under(sim.velocity(plain).distance(Vec3::NEG_Y * G), 1e-3);
    assert_under(sim.velocity(chosen).distance(Vec3::X), 1e-3);
}

#[test]
fn a_float_is_where_the_drawn_wave_is() {
    let mut sim = Sim::new();
    sim.run(0.7);
    let water = Water::default().with_wave(Wave::new(0.2, 20.0, Vec2::ONE));
    sim.spawn((water.clone(), WaveFunction::new(1.0, |_, _| 0.5)));
    let float = sim.ball(0.05, (ColliderDensity(500.0), at(0.0, 0.5, 0.0)));
    sim.run(6.0);
    sim.watch(3.0, |sim| {
        let (place, time) =
            (sim.position(float), sim.world().resource::<Time<Physics>>().elapsed_secs_f64());
        assert_near(place.y, 0.5 + water.height_at(place.xz().as_dvec2(), time), 0.01);
    });
}

#[test]
fn a_blast_reaches_what_was_spawned_with_it_and_wakes_what_sleeps() {
    let mut sim = Sim::new().weightless();
    let sleeper = sim.cube(1.0, (Mass(1.0), at(-20.0, 0.0, 0.0)));
    sim.run(1.0);
    let new = sim.cube(1.0, (Mass(1.0), at(20.0, 0.0, 0.0)));
    Explosion::new(Vec3::ZERO, 39.0, 1000.0).apply(sim.world_mut());
    MoveOrigin(DVec3::Y * 100.0).apply(sim.world_mut());
    sim.steps(2);
    let speed = 1000.0 * 0.5 / (19.5 * 19.5);
    assert_within_percent(sim.velocity(new).x, speed, 1.0);
    assert_within_percent(-sim.velocity(sleeper).x, speed, 1.0);
}

#[test]
fn snapshots_hold_fields_waves_and_a_pending_blast() {
    let mut sim = Sim::new();
    let sea =
        sim.spawn(Water::default().with_wave(Wave::new(0.2, 7.0, Vec2::X)).with_current(Vec3::Z));
    sim.spawn((Wind::new(Vec3::X * 5.0), FieldRegion(Collider::cylinder(4.0, 20.0))));
    sim.spawn((
        GravityField::point(12.0, 50.0),
        FieldRegion(Collider::sphere(60.0)),
        at(0.0, -55.0, 0.0),
    ));
    for index in 0..6 {
        sim.cube(0.5, (ColliderDensity(5f32.powi(index)), at(index as f32, 1.0, 0.0)));
    }
    sim.run(1.0);
    Explosion::new(vec3(2.0, 2.0, 1.0), 10.0, 300.0).apply(sim.world_mut());
    let (snapshot, bytes) = (sim.world_mut().snapshot_physics(), sim.save());
    sim.run(1.0);
    let hash = sim.world().physics_hash();

    sim.edit(sea).despawn();
    sim.spawn(Wind::new(Vec3::Y * 30.0));
    sim.run(0.2);
    sim.world_mut().restore_physics(&snapshot);
    let mut other = Sim::new();
    other.load(&bytes).unwrap();
    for sim in [&mut sim, &mut other] {
        sim.run(1.0);
        assert_eq!(sim.world().physics_hash(), hash);
    }
}

#[test]
fn a_bad_field_or_blast_is_one_error_and_the_rest_goes_on() {
    type Spawn = fn(&mut Sim) -> Entity;
    let cases: [(Spawn, &str); 7] = [
        (|sim| sim.spawn(Water { density: -1.0, ..default() }), "water density"),
        (|sim| sim.spawn(Water::default().with_wave(Wave::new(1.0, 0.0, Vec2::X))), "wavelength"),
        (
            |sim| sim.spawn((Water::default(), WaveFunction::new(f32::NAN, |_, _| 0.0))),
            "wave function",
        ),
        (|sim| sim.spawn(Wind::new(Vec3::NAN)), "wind velocity"),
        (|sim| sim.spawn(GravityField::point(1.0, 0.0)), "radius"),
        (|sim| sim.spawn((Wind::default(), FieldRegion(Collider::sphere(-1.0)))), "radius"),
        (|sim| sim.spawn((Wind::default(), FieldRegion(flat_mesh([1, 1], 1.0)))), "open mesh"),
    ];
    for (spawn, text) in cases {
        let mut sim = Sim::new();
        let (field, ball) = (spawn(&mut sim), sim.ball(0.1, ()));
        sim.run(0.25);
        let [error] = sim.errors() else { panic!("{text}: {:?}", sim.errors()) };
        assert!(error.entity == Some(field) && error.to_string().contains(text), "{error}");
        assert_near(sim.velocity(ball).y, -0.25 * G, 1e-3);
    }
    let mut sim = Sim::new();
    Explosion::new(Vec3::ZERO, f32::NAN, 1.0).apply(sim.world_mut());
    sim.steps(3);
    assert!(matches!(sim.errors(), [error] if error.subject == "Explosion"));
}

#[test]
fn a_saved_game_finds_the_nameless_fields_of_a_level_from_another_origin() {
    let [mut first, mut later] = [(); 2].map(|()| {
        let mut sim = Sim::new();
        sim.floor();
        sim.bodies = vec![sim.spawn(Water::default()), sim.spawn(Wind::new(Vec3::X))];
        sim.cube(0.5, (PhysicsId(1), at(0.0, 2.0, 0.0)));
        sim.steps(2);
        sim
    });
    MoveOrigin(DVec3::splat(12_345.678)).apply(first.world_mut());
    let wind = first.bodies[1];
    first.edit(wind).insert(Wind::new(Vec3::Z));
    first.run(0.2);
    later.load(&first.save()).unwrap();
    assert_eq!(later.get::<Wind>(later.bodies[1]).velocity, Vec3::Z);
    [&mut first, &mut later].into_iter().for_each(|sim| sim.run(0.5));
    assert_eq!(first.world().physics_hash(), later.world().physics_hash());
}
