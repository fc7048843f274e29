//! The device, and all that is kept on it or read back from it.

mod buffers;
mod kernels;
mod outbox;
mod readback;
pub(crate) mod records;
mod timer;

pub(crate) use buffers::{Binding, Buffers};
use cairn_physics::Error;
use futures_lite::future::{block_on, poll_once};
pub(crate) use kernels::{Kernels, Work};
use outbox::Outbox;
pub(crate) use readback::Readbacks;
pub(crate) use timer::Timer;
use wgpu::{Device, ErrorFilter, Features, Queue};

/// A device and its queue. A game passes its renderer's, so that it can draw from the grains' buffer.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The device.
    pub device: Device,
    /// Its queue.
    pub queue: Queue,
}

impl Gpu {
    /// Opens the fastest adapter, with no window. wgpu's environment variables apply.
    pub fn request() -> Result<Self, Error> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = block_on(instance.request_adapter(&options)).map_err(|cause| {
            Error::invalid("the GPU adapter", format_args!("missing ({cause})"), "present")
        })?;
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .map_err(failure)?;
        Ok(Self { device, queue })
    }

    /// The name of the adapter.
    pub fn name(&self) -> String {
        self.device.adapter_info().name
    }

    /// Runs `work`, and returns an error of the device in place of wgpu's panic.
    pub(crate) fn catch<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let scopes = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let caught =
            scopes.into_iter().rev().map(|scope| block_on(poll_once(scope.pop())).flatten());
        caught.fold(None, Option::or).map_or(result, |cause| Err(failure(cause)))
    }
}

/// The error for a device that has stopped working.
fn failure(cause: impl std::fmt::Display) -> Error {
    Error::invalid("the GPU device", format_args!("lost or failing ({cause})"), "in working order")
}
