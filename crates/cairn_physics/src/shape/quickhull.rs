//! The triangles of a convex hull, by Quickhull (Barber, Dobkin and Huhdanpaa, 1996).
//!
//! Points are snapped to an integer grid, on which the test of whether one lies above a face is
//! exact. So coplanar points cannot make the hull concave, and every platform finds the same hull.

use glam::{DVec3, I64Vec3};
use rustc_hash::FxHashMap;

use crate::math::best_by;

/// The number of grid cells in a unit of length. A face's normal then fits in an `i64`, and its dot
/// product with a point in an `i128`.
const GRID: f64 = (1 << 24) as f64;

/// A point that is no further outside a face than this, in units of the cloud's width, is left out.
const TOLERANCE: f64 = 1e-5;

/// When the farthest point is chosen, this times a point's squared length is added to its distance.
/// Of points that only rounding tells apart, the bonus picks a corner, and not the middle of an
/// edge or a face.
const CORNER_BONUS: f64 = 1e-3;

/// The indices of three points, anticlockwise about the outward normal.
pub(super) type Triangle = [u32; 3];

/// The three directed edges of a triangle.
pub(super) fn sides([a, b, c]: Triangle) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// A triangle of the growing hull.
struct Face {
    corners: Triangle,
    /// The outward normal in grid units, not normalised.
    normal: I64Vec3,
    /// The points above the face that have not been assigned to another face.
    outside: Vec<u32>,
    /// Whether a later corner has put the face inside the hull.
    is_buried: bool,
}

/// A hull that is being built, with its points on the grid.
struct Quickhull {
    points: Vec<I64Vec3>,
    faces: Vec<Face>,
    /// The face that has each directed edge.
    left_of: FxHashMap<[u32; 2], usize>,
}

/// The triangles of a cloud's convex hull, as indices into the cloud, or `None` if it is flat. The
/// cloud must span about one unit in every direction.
pub(super) fn triangles(cloud: impl Iterator<Item = DVec3>) -> Option<Vec<Triangle>> {
    let points = cloud.map(|point| (point * GRID).round().as_i64vec3()).collect();
    let mut hull = Quickhull { points, faces: Vec::new(), left_of: FxHashMap::default() };
    hull.begin()?;
    let mut next = 0;
    while let Some(face) = hull.faces.get(next) {
        let height = |point| hull.distance(face, point);
        if let Some(apex) = hull.best(face.outside.iter().copied(), height) {
            hull.add_corner(apex, next);
        }
        next += 1;
    }
    Some(hull.faces.iter().filter(|face| !face.is_buried).map(|face| face.corners).collect())
}

impl Quickhull {
    /// The position of a point, in the cloud's units.
    fn at(&self, point: u32) -> DVec3 {
        self.points[point as usize].as_dvec3() / GRID
    }

    /// The point with the highest score, with a bonus for corners.
    fn best(&self, points: impl Iterator<Item = u32>, score: impl Fn(u32) -> f64) -> Option<u32> {
        let score =
            |&point: &u32| (score(point) + CORNER_BONUS * self.at(point).length_squared()) as f32;
        best_by(points, score).map(|(point, _)| point)
    }

    /// The exact height of a point above a face in grid units, times the length of the face's
    /// normal.
    fn height(&self, face: &Face, point: u32) -> i128 {
        let offset = self.points[point as usize] - self.points[face.corners[0] as usize];
        (0..3).map(|axis| i128::from(offset[axis]) * i128::from(face.normal[axis])).sum()
    }

    /// The signed distance of a point above a face, in the cloud's units.
    fn distance(&self, face: &Face, point: u32) -> f64 {
        self.height(face, point) as f64 / (face.normal.as_dvec3().length() * GRID)
    }

    fn face(&self, corners: Triangle) -> Face {
        let [a, b, c] = corners.map(|corner| self.points[corner as usize]);
        Face { corners, normal: (b - a).cross(c - a), outside: Vec::new(), is_buried: false }
    }

    /// Starts with a large tetrahedron, or returns `None` if the cloud is flat.
    fn begin(&mut self) -> Option<()> {
        let all = || 0..self.points.len() as u32;
        let a = self.best(all(), |it| self.at(it).length())?;
        let b = self.best(all(), |it| self.at(it).distance(self.at(a)))?;
        let line = (self.at(b) - self.at(a)).try_normalize()?;
        let c = self.best(all(), |it| (self.at(it) - self.at(a)).cross(line).length())?;
        let base = self.face([a, b, c]);
        let d = self.best(all(), |it| self.distance(&base, it).abs())?;
        let [b, c] = match self.height(&base, d) {
            0 => return None,
            1.. => [c, b],
            _ => [b, c],
        };
        self.cover([[a, b, c], [b, a, d], [c, b, d], [a, c, d]], all().collect());
        Some(())
    }

    /// Replaces the faces that `apex` lies on or above, of which `seed` is one, with a cone of
    /// triangles from `apex` to their *horizon*, the edges that they share with the other faces.
    fn add_corner(&mut self, apex: u32, seed: usize) {
        let (mut frontier, mut cone, mut orphans) = (vec![seed], Vec::new(), Vec::new());
        self.faces[seed].is_buried = true;
        while let Some(face) = frontier.pop() {
            orphans.extend(std::mem::take(&mut self.faces[face].outside));
            for [a, b] in sides(self.faces[face].corners) {
                let next = self.left_of[&[b, a]];
                if self.height(&self.faces[next], apex) < 0 {
                    cone.push([a, b, apex]);
                } else if !std::mem::replace(&mut self.faces[next].is_buried, true) {
                    frontier.push(next);
                }
            }
        }
        self.cover(cone, orphans);
    }

    /// Adds faces, and gives each of the points to the first face that it lies above.
    fn cover(&mut self, triangles: impl IntoIterator<Item = Triangle>, mut points: Vec<u32>) {
        for corners in triangles {
            let mut face = self.face(corners);
            face.outside =
                points.extract_if(.., |&mut it| self.distance(&face, it) > TOLERANCE).collect();
            self.left_of.extend(sides(corners).map(|side| (side, self.faces.len())));
            self.faces.push(face);
        }
    }
}
