// Helpers for SIMD sources, which include this once per instruction set, after hwy/foreach_target.h.
#if defined(QL_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QL_SIMD_INL_H
#undef QL_SIMD_INL_H
#else
#define QL_SIMD_INL_H
#endif

#include "engine/core/simd.h"

#include <hwy/highway.h>

/// Put before a loop over an array of vectors, so that the array lives in registers.
#define QL_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Lanes = hn::CappedTag<T, kMaxLanes * sizeof(float) / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Lanes<T>>;

/// Loads lanes of `d`'s type from bytes that need not be aligned for it.
template <class D>
HWY_INLINE hn::Vec<D> loadBytes(D d, const void* bytes) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), static_cast<const uint8_t*>(bytes)));
}

/// `from[lanes]`, for indices that are below the number of lanes.
template <class T>
HWY_INLINE Vector<T> pickLanes(const T* from, Vector<int32_t> lanes) {
    const Lanes<T> d;
    return hn::TableLookupLanes(hn::LoadU(d, from), hn::IndicesFromVec(d, lanes));
}

template <class D>
HWY_INLINE hn::TFromD<D> sumOfLanes(D d, hn::Vec<D> vector) {
    return hn::GetLane(hn::SumOfLanes(d, vector));
}

template <class D>
HWY_INLINE hn::TFromD<D> maxOfLanes(D d, hn::Vec<D> vector) {
    return hn::GetLane(hn::MaxOfLanes(d, vector));
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
