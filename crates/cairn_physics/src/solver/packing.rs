//! Packs the awake islands into batches, in a way that does not depend on the threads.
//!
//! A *batch* is a group of islands that are solved together. A *kernel* is the SIMD code for one
//! kind of constraint. Packing is the first thing that the solver does in a step. It reads the
//! graph, and writes only each batch's list of islands and its size.

use std::ops::{Deref, DerefMut};

use super::batch::Batch;
use super::pgs;
use crate::graph::{Graph, Island};
use crate::tuning::BATCH_SIZE;
use crate::{Settings, SimdLevel};

/// Which kernels a batch runs, and on what instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernels {
    /// The engine's own kernels.
    Default(SimdLevel),
    /// The kernels of the methods of Anitescu and Tasora.
    #[cfg(feature = "papers")]
    Paper(SimdLevel),
}

impl Kernels {
    /// The kernels that these settings ask for.
    pub fn of(settings: &Settings) -> Self {
        #[cfg(feature = "papers")]
        if settings.is_paper_mode() {
            return Self::Paper(settings.max_simd_level);
        }
        Self::Default(settings.max_simd_level)
    }

    /// An empty batch that runs these kernels.
    pub fn new_batch(self) -> Batch {
        Batch::new(match self {
            Self::Default(level) => pgs::bundles(level),
            #[cfg(feature = "papers")]
            Self::Paper(level) => super::reference::bundles(level),
        })
    }
}

/// The batches that hold the awake islands. It dereferences to the batches in use.
#[derive(Default)]
pub(super) struct Batches {
    /// The first `used` batches are this step's. The rest only keep their memory.
    all: Vec<Batch>,
    used: usize,
}

impl Batches {
    /// Shares the awake islands out among batches of about [`BATCH_SIZE`] bodies and constraints.
    /// Any new batch runs `kernels`.
    pub fn pack(&mut self, graph: &Graph, kernels: Kernels) {
        self.used = 0;
        // Large islands come first, so that it is always the same batches whose memory grows large.
        let is_large = |(_, island): &(_, &Island)| island.size() >= BATCH_SIZE;
        let small = graph.awake_islands().filter(|island| !is_large(island));
        for (slot, island) in graph.awake_islands().filter(is_large).chain(small) {
            if self.last().is_none_or(|batch| batch.size >= BATCH_SIZE) {
                self.push_empty(kernels);
            }
            let batch = &mut self.all[self.used - 1];
            batch.islands.push(slot);
            batch.size += island.size();
        }
        self.free_spare_memory(kernels);
    }

    /// If any batch must grow, frees the memory of those that are under half full. Otherwise the
    /// small islands of a falling pile would leave all theirs behind as they merge.
    fn free_spare_memory(&mut self, kernels: Kernels) {
        if self.iter().all(|batch| batch.size <= batch.capacity) {
            return;
        }
        self.all.truncate(self.used);
        for batch in self.all.iter_mut().filter(|batch| 2 * batch.size < batch.capacity) {
            let Batch { islands, size, .. } = std::mem::replace(batch, kernels.new_batch());
            (batch.islands, batch.size) = (islands, size);
        }
    }

    /// Puts one more batch to use, with no islands.
    fn push_empty(&mut self, kernels: Kernels) {
        if self.used == self.all.len() {
            self.all.push(kernels.new_batch());
        }
        let batch = &mut self.all[self.used];
        batch.islands.clear();
        batch.size = 0;
        self.used += 1;
    }
}

impl Deref for Batches {
    type Target = [Batch];

    fn deref(&self) -> &[Batch] {
        &self.all[..self.used]
    }
}

impl DerefMut for Batches {
    fn deref_mut(&mut self) -> &mut [Batch] {
        &mut self.all[..self.used]
    }
}
