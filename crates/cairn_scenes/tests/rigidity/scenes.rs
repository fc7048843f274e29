//! The structures that are tried both in the bare engine and through the plugin.

use std::f32::consts::PI;
use std::ops::Range;

use cairn_scenes::glam::{UVec3, Vec2, Vec3};
use cairn_scenes::{Body, Geometry, Joint, JointKind, Pose, Scene};

/// A scene with nothing in it.
pub fn empty() -> Scene {
    Scene::new(0.5, 0.0, (Vec3::ZERO, 20.0))
}

/// A scene whose first body is a floor, with its top at y = 0.
pub fn floor() -> Scene {
    let mut scene = empty();
    scene.add(Body::new(Geometry::Box(Vec3::new(200.0, 2.0, 200.0)), Vec3::NEG_Y).fixed());
    scene
}

/// Half circles of 21 stones, 4 m from one to the next. Each is 5 m in radius and 0.6 m thick,
/// where 0.54 m is the least that can stand.
pub fn arches(count: u8) -> Scene {
    let mut scene = floor();
    let spoke = |stones: f32| Vec2::from_angle(stones * PI / 21.0);
    for z in (0..count).map(|arch| 4.0 * f32::from(arch)) {
        for stone in (0..21u8).map(f32::from) {
            let center = (spoke(stone + 0.5) * 5.0).extend(0.0);
            let corner = |cell: UVec3| {
                let [joint, depth, face] = cell.as_vec3().to_array();
                (spoke(stone + joint) * (4.7 + 0.6 * face)).extend(2.0 * depth - 1.0) - center
            };
            let hull = Geometry::Hull(cells(UVec3::splat(2)).map(corner).collect());
            scene.add(Body::new(hull, center.with_z(z)).weighing(1800.0));
        }
    }
    scene
}

/// A stack of cubes as dense as water, each off centre by up to 2% of its side.
pub fn tower(count: u8, side: f32) -> Scene {
    let mut scene = floor();
    for i in (0..count).map(f32::from) {
        let position = Vec3::new(0.02 * i.sin(), i + 0.5, 0.02 * (1.7 * i).cos()) * side;
        scene.add(Body::new(Geometry::cube(side), position).weighing(1e3 * side.powi(3)));
    }
    scene
}

/// A 1 m cube of a tonne on one of a kilogram.
pub fn anvil() -> Scene {
    let mut scene = floor();
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 0.5).weighing(1.0));
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 1.5).weighing(1e3));
    scene
}

/// A flat pyramid of 1 m cubes of 100 kg.
pub fn pyramid(base: u8) -> Scene {
    let mut scene = floor();
    for row in 0..base {
        for i in 0..base - row {
            let x = f32::from(i) - 0.5 * f32::from(base - row - 1);
            let position = Vec3::new(x, f32::from(row) + 0.5, 0.0);
            scene.add(Body::new(Geometry::cube(1.0), position).weighing(100.0));
        }
    }
    scene
}

/// A block of touching cubes of 0.25 m and 1 kg, and last a lid of this mass that covers them.
pub fn pallet(counts: UVec3, lid: f32) -> Scene {
    let (mut scene, size) = (floor(), counts.as_vec3() * 0.25);
    for cell in cells(counts) {
        let position = (cell.as_vec3() + 0.5) * 0.25 - 0.5 * size.with_y(0.0);
        scene.add(Body::new(Geometry::cube(0.25), position).weighing(1.0));
    }
    scene.add(Body::new(Geometry::Box(size.with_y(0.2)), Vec3::Y * (size.y + 0.1)).weighing(lid));
    scene
}

/// The index of the weight that holds the [`overhang`].
pub const COUNTERWEIGHT: usize = 2;

/// Five planks that step out over a table, the top one last. Their centre of mass lies 4 cm beyond
/// its edge, so they need the weight on the inner end of the lowest.
pub fn overhang() -> Scene {
    let mut scene = floor();
    scene.add(Body::new(Geometry::cube(2.0), Vec3::new(-1.0, 1.0, 0.0)).fixed());
    scene.add(Body::new(Geometry::cube(0.15), Vec3::new(-0.72, 2.175, 0.0)).weighing(20.0));
    for i in (0..5u8).map(f32::from) {
        let position = Vec3::new(0.17 * i - 0.3, 2.05 + 0.1 * i, 0.0);
        scene.add(Body::new(Geometry::Box(Vec3::new(1.0, 0.1, 0.4)), position).weighing(10.0));
    }
    scene
}

/// Links on ball joints, with a ball of 0.5 m radius at the end. None of them has contacts.
#[derive(Clone, Copy)]
pub struct Chain {
    pub links: u16,
    /// The vector from one end of a link to the other.
    pub link: Vec3,
    pub link_mass: f32,
    /// The mass of the ball.
    pub load: f32,
}

impl Chain {
    /// A tonne at rest on 20 links of 0.5 m and 1 kg.
    pub const LOADED: Self =
        Self { links: 20, link: Vec3::new(0.0, -0.5, 0.0), link_mass: 1.0, load: 1e3 };

    /// A scene of the chain alone, on a hook at this point.
    pub fn alone(self, hook: Vec3) -> Scene {
        let mut scene = empty();
        self.hang(&mut scene, hook);
        scene
    }

    /// Adds the chain on a static hook at this point, and returns its joints from the top down.
    pub fn hang(self, scene: &mut Scene, hook: Vec3) -> Range<usize> {
        let hook = scene.add(Body::new(Geometry::Ball(0.1), hook).fixed().without_contacts());
        self.tie(scene, hook, Vec3::ZERO)
    }

    /// Adds the chain at a point in the frame of a body, and returns its joints from the top down.
    pub fn tie(self, scene: &mut Scene, mut above: usize, mut anchor: Vec3) -> Range<usize> {
        let first = scene.joints.len();
        let lengths = self.link.abs().max(Vec3::splat(0.2 * self.link.length()));
        let link = (Geometry::Box(lengths), 0.5 * self.link, self.link_mass);
        let ball = (Geometry::Ball(0.5), 0.5 * self.link.normalize(), self.load);
        let mut end = Vec3::from(scene.bodies[above].pose.transform_point(anchor.into()));
        for (geometry, half, mass) in std::iter::repeat_n(link, self.links.into()).chain([ball]) {
            let body = scene.add(Body::new(geometry, end + half).weighing(mass).without_contacts());
            let frames = [anchor, -half].map(Pose::at);
            scene.joints.push(Joint::new(JointKind::Ball, [above, body], frames));
            (above, anchor, end) = (body, half, end + 2.0 * half);
        }
        first..scene.joints.len()
    }
}

/// Every cell of a grid, layer by layer from the bottom, with x changing fastest.
pub fn cells(counts: UVec3) -> impl Iterator<Item = UVec3> {
    let UVec3 { x, z, .. } = counts;
    (0..counts.element_product()).map(move |i| UVec3::new(i % x, i / (x * z), i / x % z))
}
