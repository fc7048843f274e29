//! The search for the plane along which convex decomposition (V-HACD) cuts a *part*, which is the
//! solid voxels in a box of the grid. The best cut leaves two halves whose convex hulls have the
//! least volume. The search only reads the part's *layers*: its slices, one voxel thick, across
//! each axis.

use super::VhacdParameters;
use super::layer::Layer;
use super::voxel_hull::VoxelHull;

/// A plane across an axis of the grid.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub axis: usize,
    /// The plane's coordinate along `axis`, in voxels. The layer at this level is the first above it.
    pub level: i32,
}

/// What decides where one part is cut.
pub(super) struct CutSearch<'a> {
    pub parameters: &'a VhacdParameters,
    /// The part's layers across each axis.
    pub layers: &'a [Vec<Layer>; 3],
    /// The number of empty voxels in the part's convex hull.
    pub excess: f64,
    /// The volume of the hull of the whole mesh, in voxels.
    pub whole: f64,
}

/// How closely the hulls that judge a cut follow the voxels.
#[derive(Clone, Copy)]
struct Sampling {
    /// One in this many layers counts, and so do the first and last on each side of a plane.
    stride: usize,
    /// Whether a layer gives only its outermost corners.
    is_estimated: bool,
}

impl Sampling {
    const EXACT: Self = Self { stride: 1, is_estimated: false };
}

impl CutSearch<'_> {
    /// The cheapest cut, unless the part is one voxel. Along each axis, a coarse search tries
    /// evenly spaced planes. Its best is refined with exact hulls, in steps that halve.
    pub fn best(&self) -> Option<Cut> {
        let step = self.parameters.plane_downsampling as usize;
        let coarse = Sampling {
            stride: self.parameters.convex_hull_downsampling as usize,
            is_estimated: self.parameters.convex_hull_approximation,
        };
        let along = |axis: usize| {
            let count = self.layers[axis].len();
            let spread = (1..count).filter(|split| split % step == count / 2 % step);
            let (mut split, _) = self.cheapest(axis, spread.collect(), coarse)?;
            let mut reach = step;
            loop {
                reach = reach.div_ceil(2);
                let near = (1..count).filter(|other| [0, reach].contains(&other.abs_diff(split)));
                let (better, cost) = self.cheapest(axis, near.collect(), Sampling::EXACT)?;
                if reach == 1 {
                    return Some((Cut { axis, level: self.layers[axis][better].level }, cost));
                }
                split = better;
            }
        };
        (0..3).filter_map(along).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(cut, _)| cut)
    }

    /// The cheapest of `splits`, and its cost in voxels. A split is the number of layers below a
    /// plane, and the splits are in ascending order. The cost is the volume of the two hulls, plus
    /// `excess·(alpha·imbalance + beta·symmetry)`, where the imbalance is the difference between
    /// the halves' volumes, over `whole`.
    fn cheapest(
        &self,
        axis: usize,
        splits: Vec<usize>,
        sampling: Sampling,
    ) -> Option<(usize, f64)> {
        let layers = &self.layers[axis];
        let below = hull_volumes(layers.iter(), splits.iter().copied(), sampling);
        let from_top = splits.iter().rev().map(|split| layers.len() - split);
        let above = hull_volumes(layers.iter().rev(), from_top, sampling);
        let [alpha, beta] = [self.parameters.alpha, self.parameters.beta].map(f64::from);
        let symmetry = self.symmetry_about(axis);
        let cost = |(&split, (below, above)): (&usize, (&f64, &f64))| {
            let difference = voxel_count(&layers[..split]) - voxel_count(&layers[split..]);
            let imbalance = difference.abs() / self.whole;
            (split, below + above + self.excess * (alpha * imbalance + beta * symmetry))
        };
        let costs = splits.iter().zip(below.iter().zip(above.iter().rev())).map(cost);
        costs.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// How nearly `axis` is an axis of symmetry, from 0 to 1, judged by the part's variances along
    /// the other two. It is 0 if another axis scores higher. A cut across the axis of a ring only
    /// leaves two rings, so this adds to the cost.
    fn symmetry_about(&self, axis: usize) -> f64 {
        let spreads = self.layers.each_ref().map(|layers| variance(layers));
        let likeness = [0, 1, 2].map(|axis| {
            let [a, b] = [1, 2].map(|next| spreads[(axis + next) % 3]);
            2.0 * a * b / (a * a + b * b)
        });
        if likeness.iter().all(|&other| other <= likeness[axis]) { likeness[axis] } else { 0.0 }
    }
}

/// For each n of the ascending `counts`, the volume of the hull of the first n layers. Each hull
/// grows from the last.
fn hull_volumes<'a>(
    mut layers: impl Iterator<Item = &'a Layer>,
    counts: impl Iterator<Item = usize>,
    sampling: Sampling,
) -> Vec<f64> {
    let (mut hull, mut taken) = (VoxelHull::default(), 0);
    let volume = |count: usize| {
        let mut corners = Vec::new();
        for (index, layer) in (taken..count).zip(&mut layers) {
            if index % sampling.stride != 0 && index + 1 != count {
                continue;
            }
            if sampling.is_estimated {
                corners.extend(layer.outermost_corners());
            } else {
                corners.extend(layer.corners());
            }
        }
        taken = count;
        hull.grow(corners);
        hull.volume()
    };
    counts.map(volume).collect()
}

fn voxel_count(layers: &[Layer]) -> f64 {
    layers.iter().map(|layer| layer.count).sum::<i64>() as f64
}

/// The variance of a solid along the axis of its layers, in square voxels. That of one layer is a twelfth.
fn variance(layers: &[Layer]) -> f64 {
    let moment = |power| {
        let terms = layers.iter().map(|layer| layer.count * i64::from(layer.level).pow(power));
        terms.sum::<i64>() as f64 / voxel_count(layers)
    };
    moment(2) - moment(1) * moment(1) + 1.0 / 12.0
}
