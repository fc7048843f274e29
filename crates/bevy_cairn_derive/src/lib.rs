//! The derive macro of `bevy_cairn`. Use it through that crate.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, parse_macro_input};

/// Makes each variant of an enum a collision layer.
///
/// The `#[default]` variant is the first layer, in which colliders are unless told otherwise. The
/// others follow in order, up to 32 in all.
#[proc_macro_derive(PhysicsLayer)]
pub fn derive_physics_layer(input: TokenStream) -> TokenStream {
    let DeriveInput { ident, data, .. } = parse_macro_input!(input);
    let mut variants: Vec<_> = match &data {
        Data::Enum(data) => data.variants.iter().collect(),
        _ => Vec::new(),
    };
    if !(1..=32).contains(&variants.len())
        || variants.iter().any(|variant| !variant.fields.is_empty())
    {
        let message = "PhysicsLayer needs an enum of 1 to 32 variants without fields";
        return syn::Error::new(ident.span(), message).to_compile_error().into();
    }
    variants
        .sort_by_key(|variant| !variant.attrs.iter().any(|attr| attr.path().is_ident("default")));
    let all = u32::MAX >> (32 - variants.len());
    let (names, bits) = (variants.iter().map(|variant| &variant.ident), (0..32).map(|i| 1u32 << i));
    quote! {
        impl ::bevy_cairn::PhysicsLayer for #ident {
            fn to_bits(&self) -> u32 {
                match self { #(Self::#names => #bits,)* }
            }

            fn all_bits() -> u32 {
                #all
            }
        }
    }
    .into()
}
