//! Times a compute pass by the GPU's timestamps.

use std::time::Duration;

use wgpu::{Buffer, BufferUsages, CommandEncoder, ComputePassTimestampWrites, Features, QuerySet};

use super::Gpu;

pub(crate) struct Timer {
    queries: QuerySet,
    resolved: Buffer,
    nanoseconds_per_tick: f32,
}

impl Timer {
    /// A timer, if the device has timestamps.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        gpu.device.features().contains(Features::TIMESTAMP_QUERY).then(|| {
            let (label, ty) = (Some("grains: timer"), wgpu::QueryType::Timestamp);
            Self {
                queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                    label,
                    ty,
                    count: 2,
                }),
                resolved: gpu.device.create_buffer(&wgpu::BufferDescriptor {
                    label,
                    size: size_of::<[u64; 2]>() as u64,
                    usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
                    mapped_at_creation: false,
                }),
                nanoseconds_per_tick: gpu.queue.get_timestamp_period(),
            }
        })
    }

    pub fn writes(&self) -> ComputePassTimestampWrites<'_> {
        ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        }
    }

    /// Resolves the timestamps after the pass. Returns their buffer and its size.
    pub fn resolve(&self, encoder: &mut CommandEncoder) -> (Buffer, usize) {
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        (self.resolved.clone(), size_of::<[u64; 2]>())
    }

    /// The time of the pass, from a copy of the resolved timestamps.
    pub fn read(&self, bytes: &[u8]) -> Duration {
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytes);
        Duration::from_nanos((end.saturating_sub(start) as f32 * self.nanoseconds_per_tick) as u64)
    }
}
