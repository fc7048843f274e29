//! A scene with every shape, joint and kind of row, calm and violent, for `compare.sh`. It is made without the platform's sines,
//! which may differ.

use cairn_physics::glam::{IVec3, Quat, Vec3};
use cairn_physics::*;

/// A closed mesh that is concave and lies along no axis: an octahedron whose top is pushed in.
fn dish() -> ([Vec3; 6], Vec<[u32; 3]>) {
    let corners = [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z, Vec3::Y * -0.6, Vec3::NEG_Y];
    let skew = |it: Vec3| it * 0.4 + Vec3::new(it.y, it.z, it.x) * 0.07 + Vec3::Y * 0.2;
    let triangles = (0..4).flat_map(|i| [[i, 4, (i + 1) % 4], [i, (i + 1) % 4, 5]]);
    (corners.map(skew), triangles.collect())
}

fn shapes() -> Result<Vec<Shape>, Error> {
    let (vertices, triangles) = dish();
    let coarse = VhacdParameters { resolution: 20, max_convex_hulls: 4, ..Default::default() };
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].map(|corner| corner * 0.8 - 0.2);
    let bar = |x| Ok::<_, Error>((Pose::at(Vec3::X * x), Shape::capsule(0.15, 0.5)?));
    Ok(vec![
        Shape::sphere(0.35)?,
        Shape::cuboid(Vec3::new(0.7, 0.5, 0.6))?,
        Shape::capsule(0.25, 0.5)?,
        Shape::cylinder(0.35, 0.5)?,
        Shape::cone(0.4, 0.7)?,
        Shape::convex_hull(&corners)?,
        Shape::round_cuboid(Vec3::splat(0.4), 0.1)?,
        Shape::compound([bar(-0.2)?, bar(0.2)?])?,
        Shape::voxels(Vec3::splat(0.3), &[IVec3::ZERO, IVec3::X, IVec3::Y])?,
        Shape::trimesh(&corners, &[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])?,
        Shape::convex_decomposition(&vertices, &triangles, &coarse)?,
        Shape::voxelized(&vertices, &triangles, 0.2, coarse.fill_mode)?,
    ])
}

fn joints() -> Vec<JointDesc> {
    let frames = [Pose::at(Vec3::X * 0.5), Pose::at(Vec3::X * -0.5)];
    let (twist, limit) = (Coordinate::Angular(Axis::X), |min, max| Rule::Limit { min, max });
    let pulley = Coordinate::Pulley { wheels: [Vec3::Y * 9.0; 2], ratio: 1.0 };
    let spring = Rule::Drive(Drive::spring(0.0, Spring::new(2.0, 0.5)));
    vec![
        JointDesc::fixed(frames),
        JointDesc::revolute(frames).with(twist, Rule::Drive(Drive::motor(2.0, 5.0))),
        JointDesc::prismatic(frames).with(Coordinate::Linear(Axis::X), limit(-0.2, 0.2)),
        JointDesc::spherical(frames)
            .with(Coordinate::Swing, limit(0.0, 0.5))
            .with(twist, limit(-0.3, 0.3)),
        JointDesc::spherical(frames).with(Coordinate::Orientation(Axis::Y, Quat::IDENTITY), spring),
        JointDesc::distance(frames, 0.0, 0.3),
        JointDesc::free(frames).with(Coordinate::Gear { ratio: 2.0 }, Rule::Lock),
        JointDesc::free(frames).with(Coordinate::RackAndPinion { radius: 0.3 }, Rule::Lock),
        JointDesc::free(frames).with(pulley, limit(0.0, 17.0)),
    ]
}

/// Pins the first two `bodies` together with rows, and gives the third a tyre on a braked wheel.
fn add_constraints(world: &mut World, bodies: &[BodyId]) -> Result<(), Error> {
    let row = |axis: Vec3, on_wheel: f32, set| {
        let along = |linear| Jacobian { linear, angular: Vec3::ZERO };
        let wheel = Jacobian { linear: Vec3::ZERO, angular: Vec3::X * on_wheel };
        let (jacobian, error) = ([along(axis), along(-axis), wheel], Some(0.0));
        ConstraintRow { jacobian, set, error, ..Default::default() }
    };
    let pin = ConstraintBodies {
        bodies: [bodies[0], bodies[1], world.ground()],
        anchors: [Some(Vec3::X * 0.5), Some(Vec3::X * -0.5), None],
    };
    world.add_constraint(pin, &Vec3::AXES.map(|axis| row(axis, 0.0, RowSet::Line)))?;
    let wheel = world.add_body(BodyDesc::dof(0.01), Pose::IDENTITY, Velocity::ZERO)?;
    let tyre = [
        row(Vec3::Y, 0.0, RowSet::Cone { friction: 0.8 }),
        row(Vec3::X, -0.3, RowSet::Tangent),
        row(Vec3::Z, 0.0, RowSet::Tangent),
        row(Vec3::ZERO, 1.0, RowSet::Interval { min: -0.1, max: 0.1 }),
    ];
    let tyre = tyre.map(|row| ConstraintRow { compliance: 0.01, damping: 5.0, ..row });
    world.add_constraint([bodies[2], world.ground(), wheel], &tyre).map(drop)
}

/// The bodies start at about this speed, in m/s.
fn run(steps: u32, speed: f32) -> Result<u64, Error> {
    let (mut world, shapes) = (World::new(), shapes()?);
    let heights: Vec<Vec<f32>> =
        (-8..=8).map(|i| (-8..=8).map(|j| (i * i + j * j) as f32 * 0.02 - 0.1).collect()).collect();
    for ground in
        [Shape::half_space(Vec3::Y)?, Shape::heightfield(&heights, Vec3::new(16.0, 1.0, 16.0))?]
    {
        world.add_collider(world.ground(), ColliderDesc::new(ground))?;
    }
    let mut bodies = Vec::new();
    for (i, shape) in shapes.iter().cycle().take(48).enumerate() {
        let position = Vec3::new(
            (i % 4) as f32 - 1.5,
            1.0 + (i / 12) as f32 * 1.2,
            (i / 4 % 3) as f32 * 1.1 - 1.0,
        );
        let angular = Vec3::new(1.0, (i % 3) as f32, -2.0) * (1.0 + speed);
        let velocity = Velocity { linear: position * (-0.5 * speed), angular };
        bodies.push(world.add_body(BodyDesc::default(), Pose::at(position), velocity)?);
        let mut collider = ColliderDesc::new(shape.clone());
        collider.density = if i % 7 == 0 { 300.0 } else { 1.0 };
        collider.material = Material::new(0.5, if i % 5 == 0 { 0.8 } else { 0.0 });
        collider.material.rolling_resistance = if i % 11 == 0 { 0.01 } else { 0.0 };
        world.add_collider(bodies[i], collider)?;
    }
    for (pair, joint) in bodies.chunks(2).zip(joints()) {
        world.add_joint([pair[0], pair[1]], joint)?;
    }
    add_constraints(&mut world, &bodies[36..])?;
    (0..steps).try_for_each(|_| world.step(1.0 / 60.0))?;
    Ok(world.state_hash())
}

/// The state hash after this many steps.
#[allow(unsafe_code)]
// SAFETY: no other symbol in the module or the program has this name.
#[unsafe(no_mangle)]
pub extern "C" fn hash_after(steps: u32) -> u64 {
    let hashes = [0.0, 3.0, 30.0].map(|speed| run(steps, speed).expect("the scene is valid"));
    hashes.into_iter().fold(0, |all, hash| all.rotate_left(1) ^ hash)
}
