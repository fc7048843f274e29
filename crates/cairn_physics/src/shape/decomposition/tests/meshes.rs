//! Meshes of known shape, about a metre across, for the tests of convex decomposition.

use glam::{Vec2, Vec3};

#[derive(Clone, Default)]
pub struct TestMesh {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

impl TestMesh {
    pub fn mapped(mut self, map: impl Fn(Vec3) -> Vec3) -> Self {
        self.vertices.iter_mut().for_each(|vertex| *vertex = map(*vertex));
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        let offset = self.vertices.len() as u32;
        self.triangles.extend(other.triangles.iter().map(|it| it.map(|index| index + offset)));
        self.vertices.extend(other.vertices);
        self
    }

    fn add_quad(&mut self, corners: [Vec3; 4]) {
        let first = self.vertices.len() as u32;
        self.vertices.extend(corners);
        self.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
    }
}

/// The point of the unit circle at `step` of `steps` to a turn.
fn circle(step: u32, steps: u32) -> Vec2 {
    let angle = std::f32::consts::TAU * (step % steps) as f32 / steps as f32;
    Vec2::new(libm::cosf(angle), libm::sinf(angle))
}

/// A profile of (radius, height) turned about Y.
fn lathe(profile: &[Vec2], steps: u32) -> TestMesh {
    let mut mesh = TestMesh::default();
    let at = |point: Vec2, step| (circle(step, steps) * point.x).extend(point.y);
    for pair in profile.windows(2) {
        for i in 0..steps {
            mesh.add_quad([at(pair[0], i), at(pair[1], i), at(pair[1], i + 1), at(pair[0], i + 1)]);
        }
    }
    mesh.mapped(|it| Vec3::new(it.x, it.z, it.y))
}

/// An outline in XY, extruded from 0 to `depth` along Z. The ends are fans from the first corner,
/// so all of the outline must be visible from there.
fn prism(outline: &[[f32; 2]], depth: f32) -> TestMesh {
    let mut mesh = TestMesh::default();
    let at = |i: usize, z| Vec2::from(outline[i % outline.len()]).extend(z);
    for i in 0..outline.len() {
        mesh.add_quad([at(i, 0.0), at(i + 1, 0.0), at(i + 1, depth), at(i, depth)]);
    }
    for i in 1..outline.len() as u32 - 1 {
        mesh.triangles.extend([[0, 4 * i + 4, 4 * i], [3, 4 * i + 3, 4 * i + 7]]);
    }
    mesh
}

pub fn block(min: Vec3, size: Vec3) -> TestMesh {
    prism(&[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]], 1.0).mapped(|it| min + it * size)
}

/// Two arms of 1 by 0.3 by 0.4, along X and Y, that share a corner.
pub fn ell() -> TestMesh {
    prism(&[[0.0, 0.0], [1.0, 0.0], [1.0, 0.3], [0.3, 0.3], [0.3, 1.0], [0.0, 1.0]], 0.4)
}

/// Five steps of 0.2 by 0.2, that fall along X and are 0.6 wide.
pub fn stairs() -> TestMesh {
    let steps = (0..5).flat_map(|i| [[5 - i, i], [5 - i, i + 1]]);
    let corners = [[0, 0]].into_iter().chain(steps).chain([[0, 5]]);
    prism(&corners.map(|it| it.map(|it| it as f32 * 0.2)).collect::<Vec<_>>(), 0.6)
}

/// A top of 1 by 0.08 by 0.7, on four legs that are 0.6 high and 0.1 thick.
pub fn table() -> TestMesh {
    let leg = |[x, z]: [f32; 2]| block(Vec3::new(x, 0.0, z), Vec3::new(0.1, 0.6, 0.1));
    let legs = [[0.05, 0.05], [0.85, 0.05], [0.05, 0.55], [0.85, 0.55]].map(leg);
    legs.into_iter().fold(block(Vec3::Y * 0.6, Vec3::new(1.0, 0.08, 0.7)), TestMesh::and)
}

/// A tube of radius 0.12 along a circle of radius 0.4 about Y.
pub fn torus(steps: u32) -> TestMesh {
    let profile = (0..=steps / 2).map(|i| Vec2::X * 0.4 + circle(i, steps / 2) * 0.12);
    lathe(&profile.collect::<Vec<_>>(), steps)
}

/// The profile of a ball from its lowest point up, in `count` steps of 15°.
fn meridian(radius: f32, count: u32) -> impl DoubleEndedIterator<Item = Vec2> {
    let point = |it: Vec2| Vec2::new(if it.y < 1e-3 { 0.0 } else { it.y }, -it.x);
    (0..=count).map(move |i| point(circle(i, 24)) * radius)
}

pub fn ball(radius: f32) -> TestMesh {
    lathe(&meridian(radius, 12).collect::<Vec<_>>(), 24)
}

/// The lower half of a shell between the radii 0.44 and 0.5.
pub fn bowl() -> TestMesh {
    lathe(&meridian(0.5, 6).chain(meridian(0.44, 6).rev()).collect::<Vec<_>>(), 24)
}

/// A cup that stands on the origin, 1 high and 0.4 in radius. Its wall is 0.06 thick and its bottom
/// 0.1.
pub fn cup() -> TestMesh {
    let profile = [[0.0, 0.0], [0.4, 0.0], [0.4, 1.0], [0.34, 1.0], [0.34, 0.1], [0.0, 0.1]];
    lathe(&profile.map(Vec2::from), 24)
}

/// An open sheet of 1 by 1, folded at a right angle along Z.
pub fn folded_sheet() -> TestMesh {
    let mut mesh = TestMesh::default();
    for side in [Vec3::X * 0.5, Vec3::Y * 0.5] {
        mesh.add_quad([Vec3::ZERO, side, side + Vec3::Z, Vec3::Z]);
    }
    mesh
}

/// An open half of a ball of radius 0.5.
pub fn curved_sheet() -> TestMesh {
    lathe(&meridian(0.5, 6).collect::<Vec<_>>(), 24)
}
