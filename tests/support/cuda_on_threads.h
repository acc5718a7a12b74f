#pragma once

// Enough of CUDA's execution model to run a kernel's own source where there is no GPU. It checks the kernel's
// arithmetic, indexing and synchronisation, and says nothing of its speed. The threads of a block are fibers:
// each runs until it must wait, so a missing barrier gives a wrong result every time.

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

namespace reelsmith::testing {

struct Index {
    unsigned x = 0;
};

class ThreadBlock {
public:
    static inline ThreadBlock* running = nullptr;
    static inline Index thread;

    ThreadBlock(unsigned threads, std::function<void()> kernel)
        : kernel_(std::move(kernel)), threads_(threads) {
        running = this;
        for (thread.x = 0; thread.x < threads; ++thread.x) {
            if (fibers().at(thread.x).stack.empty()) create(fibers()[thread.x]);
        }
    }

    /// In either order of the threads. Returns false if some wait for ever, after which no block can run.
    bool run(bool lastFirst) {
        block_ = {threads_};
        warps_.assign(threads_ / warpSize, {warpSize});
        const std::span own(fibers().data(), threads_);
        for (Fiber& fiber : own) fiber.hasEnded = false;
        for (bool hasMoved = true; hasMoved;) {
            hasMoved = false;
            for (unsigned turn = 0; turn < threads_; ++turn) {
                thread.x = lastFirst ? threads_ - 1 - turn : turn;
                Fiber& fiber = own[thread.x];
                if (fiber.hasEnded || (fiber.awaited != nullptr && fiber.awaited->round == fiber.round))
                    continue;
                fiber.awaited = nullptr;
                switchTo(fiber.place, scheduler_);
                hasMoved = true;
            }
        }
        return std::ranges::all_of(own, &Fiber::hasEnded);
    }

    void syncThreads() { wait(block_); }
    void syncWarp() { wait(warps_[thread.x / warpSize]); }

    /// A lane cannot be two exchanges ahead of another, so two sets of values are enough.
    float exchange(float value, unsigned distance) {
        const unsigned own = thread.x;
        const unsigned set = warps_[own / warpSize].round % 2;
        fibers()[own].offered[set] = value;
        syncWarp();
        return fibers()[own ^ distance].offered[set];
    }

private:
    static constexpr unsigned warpSize = 32;
    using JumpBuffer = std::array<void*, 5>;

    /// A thread that ends does not arrive, so the others must not wait for it.
    struct Barrier {
        unsigned members = 0;
        unsigned arrived = 0;
        unsigned round = 0;
    };

    struct Fiber {
        std::vector<char> stack;
        JumpBuffer place{};
        const Barrier* awaited = nullptr;
        unsigned round = 0;
        bool hasEnded = false;
        std::array<float, 2> offered{};
    };

    /// They serve one block after another.
    static std::array<Fiber, 1024>& fibers() {
        static std::array<Fiber, 1024> all;
        return all;
    }

    // swapcontext() would make a system call each time. `noreturn` rules out a tail call, which would free
    // the frame that holds the saved registers. AddressSanitizer cannot follow a jump between stacks.
    [[noreturn, gnu::noinline, gnu::no_sanitize_address]] static void jumpTo(JumpBuffer& to) {
        __builtin_longjmp(to.data(), 1);
    }
    [[gnu::noinline, gnu::no_sanitize_address]] static void switchTo(JumpBuffer& to, JumpBuffer& from) {
        if (__builtin_setjmp(from.data()) == 0) jumpTo(to);
    }

    [[gnu::noinline]] void create(Fiber& fiber) {
        fiber.stack.resize((size_t{1} << 16U) +
                           size_t{320} * thread.x);  // staggered, or their tops share cache sets
        static ucontext_t context;
        ::getcontext(&context);
        context.uc_stack.ss_sp = fiber.stack.data();
        context.uc_stack.ss_size = fiber.stack.size();
        ::makecontext(&context, serve, 0);
        if (__builtin_setjmp(scheduler_.data()) == 0) ::setcontext(&context);
    }

    static void serve() {
        for (Fiber& fiber = fibers()[thread.x];; fiber.hasEnded = true) {
            switchTo(running->scheduler_, fiber.place);
            running->kernel_();
        }
    }

    void wait(Barrier& barrier) {
        Fiber& fiber = fibers()[thread.x];
        fiber.awaited = &barrier;
        fiber.round = barrier.round;
        if (++barrier.arrived == barrier.members) barrier = {barrier.members, 0, barrier.round + 1};
        switchTo(scheduler_, fiber.place);
    }

    std::function<void()> kernel_;
    unsigned threads_;
    JumpBuffer scheduler_{};
    Barrier block_;
    std::vector<Barrier> warps_;
};

}  // namespace reelsmith::testing

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreserved-identifier"
#endif
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

namespace reelsmith::kernels {

inline const testing::Index& threadIdx = testing::ThreadBlock::thread;
inline testing::Index blockIdx;

inline void __syncthreads() {
    testing::ThreadBlock::running->syncThreads();
}
inline void __syncwarp() {
    testing::ThreadBlock::running->syncWarp();
}
inline float __shfl_xor_sync(unsigned /*lanes*/, float value, unsigned distance) {
    return testing::ThreadBlock::running->exchange(value, distance);
}
inline float __uint_as_float(unsigned bits) {
    return std::bit_cast<float>(bits);
}
inline unsigned __float_as_uint(float value) {
    return std::bit_cast<unsigned>(value);
}
inline float __expf(float x) {
    return std::exp(x);
}
inline float __fdividef(float x, float y) {
    return x / y;
}
inline float rsqrtf(float x) {
    return 1 / std::sqrt(x);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#ifdef __clang__
#pragma clang diagnostic pop
#endif

// In place of conversions.cu.

inline float halfToFloat(unsigned short bits) {
    return c10::Half(bits, c10::Half::from_bits());
}
inline unsigned short floatToHalf(float value) {
    return c10::Half(value).x;
}
inline unsigned floatsToBFloat16(float low, float high) {
    return c10::BFloat16(low).x | unsigned{c10::BFloat16(high).x} << 16U;
}

inline unsigned short floatsToFp8(float low, float high, bool isE5m2) {
    const auto code = [&](float value) -> unsigned {
        return isE5m2 ? c10::Float8_e5m2(std::clamp(value, -57344.0F, 57344.0F)).x
                      : c10::Float8_e4m3fn(std::clamp(value, -448.0F, 448.0F)).x;
    };
    return static_cast<unsigned short>(code(low) | code(high) << 8U);
}

}  // namespace reelsmith::kernels
