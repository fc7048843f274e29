//! Publishes the grains, to be drawn or copied.

use std::mem::offset_of;

use cairn_physics::Error;
use glam::Vec3;

use super::Grains;
use crate::Grain;
use crate::gpu::Binding;
use crate::gpu::records::Params;

impl Grains {
    /// Asks for a copy of the grains as they are after the steps so far.
    pub fn request_copy(&mut self) -> Result<(), Error> {
        self.gpu.clone().catch(|| {
            let encoder = self.encode_publish(0.0);
            let source = (
                self.buffers.get(Binding::Grains).clone(),
                self.published as usize * size_of::<Grain>(),
            );
            self.copies.submit((&self.gpu, &mut self.buffers.outbox), encoder, &[source], ());
            Ok(())
        })
    }

    /// The latest copy that has been received and not yet taken, in the order of the ids. Its
    /// positions are in a frame in which the set's [`origin`](Self::origin) is at `origin`.
    pub fn take_copy(&mut self, origin: Vec3) -> Option<Vec<Grain>> {
        let mut grains = self.copy.take()?;
        grains.retain(|grain| grain.radius > 0.0);
        grains.iter_mut().for_each(|grain| grain.position += origin);
        grains.sort_unstable_by_key(|grain| grain.id);
        Some(grains)
    }

    /// A storage buffer of [`Grain`]s to draw from, as of the last [`publish`](Self::publish). Their
    /// positions are relative to the [`origin`](Self::origin). An empty place has a radius of zero.
    pub fn buffer(&self) -> &wgpu::Buffer {
        self.buffers.get(Binding::Grains)
    }

    /// Queues an update of the [`buffer`](Self::buffer), with each grain moved back by
    /// `lag` seconds at its velocity.
    pub fn publish(&mut self, lag: f32) -> Result<(), Error> {
        self.gpu.clone().catch(|| {
            let encoder = self.encode_publish(lag);
            self.buffers.outbox.submit(encoder);
            Ok(())
        })
    }

    /// The places of the [`buffer`](Self::buffer), from the first, that may hold a grain after the
    /// steps so far.
    pub fn slots(&self) -> u32 {
        self.extent().slots.min(self.settings.capacity)
    }

    fn encode_publish(&mut self, lag: f32) -> wgpu::CommandEncoder {
        let (slots, params) = (self.slots(), self.buffers.get(Binding::Params).clone());
        self.buffers.outbox.write(&params, offset_of!(Params, lag), &lag.to_ne_bytes());
        let stale = std::mem::replace(&mut self.published, slots);
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.kernels.bind(&self.gpu, &mut self.buffers);
        self.kernels.encode_publish(
            &mut encoder.begin_compute_pass(&Default::default()),
            &self.buffers,
            slots.max(stale),
        );
        encoder
    }
}
