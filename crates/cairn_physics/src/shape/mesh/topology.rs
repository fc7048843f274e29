//! From triangles as tools export them, to triangles that know their neighbours.

use glam::{Vec3, Vec3A};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_TRIANGLES, MIN_LENGTH};

/// Vertices that round alike to about this share of the largest coordinate are one.
const WELD: f32 = 1e-6;

/// A triangle lower than this share of its length has no normal worth trusting.
const SLIVER: f32 = 1e-6;

#[derive(Debug, PartialEq)]
pub(crate) struct Topology {
    pub triangles: Vec<[u32; 3]>,
    /// Each triangle's index among those that were given.
    pub names: Vec<u32>,
    /// The triangles around each vertex, and where each vertex's stretch of them starts.
    fans: Vec<u32>,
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

        // A power of two, so that round coordinates lie in the middle of their cells.
        let cell = f32::from_bits((largest * WELD).to_bits() & f32::INFINITY.to_bits());
        let (mut welded, mut cells) = (Vec::new(), FxHashMap::default());
        let (mut kept, mut names, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (name, triangle) in triangles.iter().enumerate() {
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
                names.push(name as u32);
            }
        }
        let topology = Self::link(welded.len(), kept, names)?;
        Ok((welded, topology))
    }

    /// Keeps every triangle that has three different vertices, whatever its shape.
    #[cfg(feature = "serialize")]
    pub fn verbatim(vertices: usize, triangles: &[[u32; 3]]) -> Result<Self, Error> {
        check_indices(vertices, triangles)?;
        let named = triangles.iter().copied().zip(0..);
        let (kept, names) = named.filter(|([a, b, c], _)| a != b && b != c && c != a).unzip();
        Self::link(vertices, kept, names)
    }

    /// Finds the fans, by a counting sort.
    fn link(vertices: usize, triangles: Vec<[u32; 3]>, names: Vec<u32>) -> Result<Self, Error> {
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
        Ok(Self { triangles, names, fans, starts })
    }

    /// The triangles around a vertex.
    #[inline]
    pub fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = &[u32; 3]> {
        let [start, end] = [0, 1].map(|i| self.starts[vertex as usize + i] as usize);
        self.fans[start..end].iter().map(|&triangle| &self.triangles[triangle as usize])
    }
}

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

fn has_area([a, b, c]: [Vec3A; 3]) -> bool {
    let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
    longest >= MIN_LENGTH && (b - a).cross(c - a).length() > SLIVER * longest * longest
}
