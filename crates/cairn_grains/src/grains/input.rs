//! Adds grains to a set.

use cairn_physics::{Error, World};
use rustc_hash::FxHashSet;

use super::Grains;
use crate::settings::check_within;
use crate::source::Lattice;
use crate::{Emitter, Grain, Region, Source};

impl Grains {
    /// Adds grains in the next step, and gives them their ids. If one is not valid, none is added.
    /// A grain whose place is taken by a grain or a collider is [refused](crate::GrainStats::refused), as
    /// are those beyond the capacity.
    pub fn add(
        &mut self,
        grains: impl IntoIterator<Item = Grain>,
        world: &World,
    ) -> Result<(), Error> {
        let (shift, first) = (self.shift(world), self.spawns.len());
        let mut grains = grains.into_iter();
        for grain in grains.by_ref().take(self.settings.capacity as usize - first) {
            let id = self.next_id.wrapping_add((self.spawns.len() - first) as u32);
            let grain = Grain { position: grain.position + shift, id, ..grain };
            grain.check(&self.settings).inspect_err(|_| self.spawns.truncate(first))?;
            self.spawns.push(grain);
        }
        self.next_id = self.next_id.wrapping_add((self.spawns.len() - first) as u32);
        self.stats.refused += grains.count() as u64;
        Ok(())
    }

    /// [Adds](Self::add) grains all through a box, wherever it is free. They settle to between a
    /// half and three quarters of its height. A box with room for more than the capacity is refused.
    pub fn fill(&mut self, region: &Region, source: &Source, world: &World) -> Result<(), Error> {
        let lattice = Lattice::new(region, source, &self.settings)?;
        if lattice.len() > self.settings.capacity.into() {
            let expected = format_args!("at most the capacity, {}", self.settings.capacity);
            return Err(Error::invalid(
                "the count of grains in the region",
                lattice.len(),
                expected,
            ));
        }
        let mut rng = self.rng.fork();
        self.add((0..lattice.len()).map(|site| lattice.grain(site, &mut rng)), world)
    }

    /// [Adds](Self::add) the next `amount` grains of an emitter in a box, which is usually flat.
    /// Fractions of a grain add up from step to step.
    pub fn pour(
        &mut self,
        emitter: &mut Emitter,
        region: &Region,
        source: &Source,
        amount: f32,
        world: &World,
    ) -> Result<(), Error> {
        check_within("the amount of grains to pour", amount, &(0.0..=f32::MAX))?;
        let (lattice, mut rng) = (Lattice::new(region, source, &self.settings)?, self.rng.fork());
        let sites = emitter.pour(&lattice, amount.min(self.settings.capacity as f32));
        self.add(sites.map(|site| lattice.grain(site, &mut rng)), world)
    }

    /// The new grains, less those whose centres share a small cube with an earlier one's. The GPU
    /// would refuse those too, but at a cost that grows as the square of their number.
    pub(super) fn take_spawns(&mut self) -> Vec<Grain> {
        let (mut spawns, mut taken) = (std::mem::take(&mut self.spawns), FxHashSet::default());
        let (count, side) = (spawns.len(), self.settings.min_radius());
        spawns.retain(|grain| taken.insert((grain.position / side).floor().as_ivec3()));
        self.stats.refused += (count - spawns.len()) as u64;
        spawns
    }
}
