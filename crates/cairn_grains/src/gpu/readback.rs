//! Reads buffers back without waiting for them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use cairn_physics::Error;
use wgpu::{Buffer, BufferAsyncError, BufferUsages, CommandEncoder, MapMode};

use super::{Gpu, Outbox, failure};

/// The bytes of each source of a copy.
pub(crate) type Parts = Vec<Vec<u8>>;

/// The copies that are on their way to the CPU, oldest first, each with a note of the caller's.
pub(crate) struct Readbacks<Note> {
    pending: VecDeque<Readback<Note>>,
    spare: Vec<Buffer>,
}

struct Readback<Note> {
    note: Note,
    staging: Buffer,
    outcome: Arc<OnceLock<Result<Parts, BufferAsyncError>>>,
}

impl<Note> Default for Readbacks<Note> {
    fn default() -> Self {
        Self { pending: VecDeque::new(), spare: Vec::new() }
    }
}

impl<Note> Readbacks<Note> {
    /// Queues the encoder's commands, and then a copy of the first bytes of each source.
    pub fn submit(
        &mut self,
        (gpu, outbox): (&Gpu, &mut Outbox),
        mut encoder: CommandEncoder,
        sources: &[(Buffer, usize)],
        note: Note,
    ) {
        let sizes: Vec<_> = sources.iter().map(|&(_, size)| size).collect();
        let size = (sizes.iter().sum::<usize>() as u64).max(wgpu::MAP_ALIGNMENT);
        let staging = self.spare.pop().filter(|it| it.size() >= size).unwrap_or_else(|| {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("grains: readback"),
                size,
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        let mut offset = 0;
        for (source, size) in sources {
            encoder.copy_buffer_to_buffer(source, 0, &staging, offset, *size as u64);
            offset += *size as u64;
        }
        outbox.submit(encoder);
        let outcome = Arc::new(OnceLock::new());
        let (sender, buffer) = (outcome.clone(), staging.clone());
        outbox.push(move |_| {
            // A mapped buffer is read at once, since reading panics after the device is lost.
            buffer.clone().map_async(MapMode::Read, .., move |result| {
                _ = sender.set(result.map(|()| read(&buffer, &sizes)));
            })
        });
        self.pending.push_back(Readback { note, staging, outcome });
    }

    /// The oldest copy, if it has arrived.
    pub fn pop(&mut self) -> Result<Option<(Note, Parts)>, Error> {
        let Some(outcome) = self.pending.front().and_then(|it| it.outcome.get().cloned()) else {
            return Ok(None);
        };
        let parts = outcome.map_err(failure)?;
        Ok(self.pending.pop_front().map(|Readback { note, staging, .. }| {
            self.spare.push(staging);
            (note, parts)
        }))
    }

    pub fn notes(&self) -> impl ExactSizeIterator<Item = &Note> {
        self.pending.iter().map(|it| &it.note)
    }
}

/// Reads a mapped buffer as parts of these sizes, and unmaps it.
fn read(buffer: &Buffer, sizes: &[usize]) -> Parts {
    let view = buffer.get_mapped_range(..);
    let mut rest = &view[..];
    let parts = sizes.iter().filter_map(|&size| Some(rest.split_off(..size)?.to_vec())).collect();
    drop(view);
    buffer.unmap();
    parts
}
