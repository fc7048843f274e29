//! Mesh cleaning and adjacency: welds vertices, drops degenerate triangles, and lists the triangles
//! around each vertex, its *fan*. It runs once, when a mesh is built, and refuses one that is too
//! large or has a bad index.

use glam::{Vec3, Vec3A};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_TRIANGLES, MIN_LENGTH};

/// About the cell size of the grid on which vertices are welded, as a fraction of the largest
/// coordinate.
const WELD_DISTANCE: f32 = 1e-6;

/// The least ratio of a triangle's height to its longest side. A thinner triangle has no reliable
/// normal.
const MIN_ASPECT_RATIO: f32 = 1e-6;

/// The triangles of a mesh and their adjacency, without positions.
#[derive(Debug, PartialEq)]
pub(crate) struct Topology {
    pub triangles: Vec<[u32; 3]>,
    /// Each triangle's index in the user's list.
    pub source_indices: Vec<u32>,
    /// The indices of the triangles around each vertex, vertex by vertex.
    fans: Vec<u32>,
    /// Where each vertex's triangles start in `fans`, followed by the length of `fans`.
    starts: Vec<u32>,
}

impl Topology {
    /// Welds vertices, and drops unused ones, triangles without area and repeated triangles.
    pub fn clean(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<(Vec<Vec3A>, Self), Error> {
        check_indices(vertices.len(), triangles)?;
        let mut largest = MIN_LENGTH;
        for &index in triangles.as_flattened() {
            let vertex = vertices[index as usize];
            check_vector("mesh vertex", vertex, MAX_LENGTH)?;
            largest = largest.max(vertex.abs().max_element());
        }

        // Clearing the mantissa rounds the cell size down to a power of two, so that coordinates
        // such as 1 or 0.5 lie in the middle of their cells.
        let cell = f32::from_bits((largest * WELD_DISTANCE).to_bits() & f32::INFINITY.to_bits());
        let (mut welded, mut cells) = (Vec::new(), FxHashMap::default());
        let (mut kept, mut source_indices, mut seen) =
            (Vec::new(), Vec::new(), FxHashSet::default());
        for (source_index, triangle) in triangles.iter().enumerate() {
            let corners = triangle.map(|index| Vec3A::from(vertices[index as usize]));
            let keys = corners.map(|corner| (corner.to_vec3() / cell).round().as_ivec3());
            if !has_area(corners) || (0..3).any(|i| keys[i] == keys[(i + 1) % 3]) {
                continue;
            }
            let triangle = [0, 1, 2].map(|i| {
                *cells.entry(keys[i]).or_insert_with(|| {
                    welded.push(corners[i]);
                    welded.len() as u32 - 1
                })
            });
            let mut sorted = triangle;
            sorted.sort_unstable();
            if seen.insert(sorted) {
                kept.push(triangle);
                source_indices.push(source_index as u32);
            }
        }
        let topology = Self::with_fans(welded.len(), kept, source_indices)?;
        Ok((welded, topology))
    }

    /// The topology of a stored mesh with this many `vertices`. It welds nothing, and keeps every
    /// triangle that has three different vertices, however thin.
    #[cfg(feature = "serialize")]
    pub fn verbatim(vertices: usize, triangles: &[[u32; 3]]) -> Result<Self, Error> {
        check_indices(vertices, triangles)?;
        let named = triangles.iter().copied().zip(0..);
        let (kept, source_indices) =
            named.filter(|([a, b, c], _)| a != b && b != c && c != a).unzip();
        Self::with_fans(vertices, kept, source_indices)
    }

    /// Lists the triangles around each vertex, by a counting sort.
    fn with_fans(
        vertices: usize,
        triangles: Vec<[u32; 3]>,
        source_indices: Vec<u32>,
    ) -> Result<Self, Error> {
        if triangles.is_empty() {
            return Err(Error::EmptyMesh);
        }
        let corners = triangles.as_flattened();
        let mut starts = vec![0; vertices + 1];
        corners.iter().for_each(|&vertex| starts[vertex as usize] += 1);
        (0..vertices).for_each(|vertex| starts[vertex + 1] += starts[vertex]);
        let mut fans = vec![0; corners.len()];
        for (corner, &vertex) in corners.iter().enumerate().rev() {
            starts[vertex as usize] -= 1;
            fans[starts[vertex as usize] as usize] = corner as u32 / 3;
        }
        Ok(Self { triangles, source_indices, fans, starts })
    }

    /// The triangles around a vertex.
    #[inline]
    pub fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = &[u32; 3]> {
        let [start, end] = [0, 1].map(|i| self.starts[vertex as usize + i] as usize);
        self.fans[start..end].iter().map(|&triangle| &self.triangles[triangle as usize])
    }
}

/// Refuses a mesh that is too large, or has an index beyond its vertices.
fn check_indices(vertices: usize, triangles: &[[u32; 3]]) -> Result<(), Error> {
    check_range("triangle count", triangles.len(), 0..=MAX_TRIANGLES)?;
    check_range("vertex count", vertices, 0..=3 * MAX_TRIANGLES)?;
    match triangles.as_flattened().iter().find(|&&index| index as usize >= vertices) {
        Some(index) => {
            Err(Error::invalid("a vertex index", index, format_args!("under {vertices}")))
        }
        None => Ok(()),
    }
}

/// Whether a triangle is large and wide enough to have a reliable normal.
fn has_area([a, b, c]: [Vec3A; 3]) -> bool {
    let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
    longest >= MIN_LENGTH && (b - a).cross(c - a).length() > MIN_ASPECT_RATIO * longest * longest
}
