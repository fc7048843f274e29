//! Reads buffers back without waiting for them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use cairn_physics::Error;
use wgpu::{Buffer, BufferAsyncError, BufferUsages, CommandEncoder, MapMode};

use super::{Gpu, failure};

/// The copies that are on their way to the CPU, oldest first, each with a note of the caller's.
pub(crate) struct Readbacks<Note> {
    pending: VecDeque<Readback<Note>>,
    spare: Vec<Buffer>,
}

struct Readback<Note> {
    note: Note,
    staging: Buffer,
    sizes: Vec<u64>,
    outcome: Arc<OnceLock<Result<(), BufferAsyncError>>>,
}

impl<Note> Default for Readbacks<Note> {
    fn default() -> Self {
        Self { pending: VecDeque::new(), spare: Vec::new() }
    }
}

impl<Note> Readbacks<Note> {
    /// Submits the encoder's commands, and then a copy of the first bytes of each source.
    pub fn submit(
        &mut self,
        gpu: &Gpu,
        mut encoder: CommandEncoder,
        sources: &[(&Buffer, usize)],
        note: Note,
    ) {
        let sizes: Vec<_> = sources.iter().map(|&(_, size)| size as u64).collect();
        let size = sizes.iter().sum::<u64>().max(wgpu::MAP_ALIGNMENT);
        let staging = self.spare.pop().filter(|it| it.size() >= size).unwrap_or_else(|| {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("grains: readback"),
                size,
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        let mut offset = 0;
        for (&(source, _), &size) in sources.iter().zip(&sizes) {
            encoder.copy_buffer_to_buffer(source, 0, &staging, offset, size);
            offset += size;
        }
        gpu.queue.submit([encoder.finish()]);
        let outcome = Arc::new(OnceLock::new());
        let sender = outcome.clone();
        staging.map_async(MapMode::Read, .., move |result| _ = sender.set(result));
        self.pending.push_back(Readback { note, staging, sizes, outcome });
    }

    /// The oldest copy, with the bytes of each source, if it has arrived.
    pub fn pop(&mut self) -> Result<Option<(Note, Vec<Vec<u8>>)>, Error> {
        let Some(Readback { note, staging, sizes, outcome }) =
            self.pending.pop_front_if(|it| it.outcome.get().is_some())
        else {
            return Ok(None);
        };
        if let Some(Err(cause)) = outcome.get() {
            return Err(failure(cause));
        }
        let view = staging.get_mapped_range(..);
        let mut rest = &view[..];
        let parts = sizes
            .iter()
            .filter_map(|&size| Some(rest.split_off(..size as usize)?.to_vec()))
            .collect();
        drop(view);
        staging.unmap();
        self.spare.push(staging);
        Ok(Some((note, parts)))
    }

    pub fn notes(&self) -> impl ExactSizeIterator<Item = &Note> {
        self.pending.iter().map(|it| &it.note)
    }
}
