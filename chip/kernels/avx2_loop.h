/* AVX2's innermost loop: six rows of a whole panel, eight words at a time. It needs all sixteen
 * registers, and from C gcc fills a tenth of it with copies between them. */
#ifndef POD_CHIP_KERNELS_AVX2_LOOP_H
#define POD_CHIP_KERNELS_AVX2_LOOP_H

/* The panel's two vectors are in ymm12 and ymm13, and a row's word is in each lane of ymm14. */
#define ADD_FLOATS(b, sums) "vfmadd231ps %%" b ", %%ymm14, %" #sums "\n"
#define ADD_PAIRS(b, sums)                                                                         \
    "vpmaddwd %%" b ", %%ymm14, %%ymm15\n"                                                         \
    "vpaddd %%ymm15, %" #sums ", %" #sums "\n"

/* clang-format off */
#define ADD_ROW(ADD, row, left, right)                                                             \
    "vpbroadcastd 4*\\w(" row "), %%ymm14\n" ADD("ymm12", left) ADD("ymm13", right)

/* `order` lists the eight words. `s` is the twelve vectors of sums; `a` and `b` move on. */
#define ADD_SIX_ROWS(ADD, order, s, a, a_stride_bytes, b, b_end)                                   \
    __asm__ volatile(                                                                              \
        "lea (%[lhs], %[stride]), %%rax\n"                                                         \
        "lea (%%rax, %[stride]), %%r8\n"                                                           \
        "lea (%%r8, %[stride]), %%r9\n"                                                            \
        "lea (%%r9, %[stride]), %%r10\n"                                                           \
        "lea (%%r10, %[stride]), %%r11\n"                                                          \
        "1:\n"                                                                                     \
        ".irp w, " order "\n"                                                                      \
        "vmovdqu 64*\\w(%[rhs]), %%ymm12\n"                                                        \
        "vmovdqu 64*\\w+32(%[rhs]), %%ymm13\n"                                                     \
        ADD_ROW(ADD, "%[lhs]", 0, 1) ADD_ROW(ADD, "%%rax", 2, 3) ADD_ROW(ADD, "%%r8", 4, 5)        \
        ADD_ROW(ADD, "%%r9", 6, 7) ADD_ROW(ADD, "%%r10", 8, 9) ADD_ROW(ADD, "%%r11", 10, 11)       \
        ".endr\n"                                                                                  \
        ".irp row, %[lhs], %%rax, %%r8, %%r9, %%r10, %%r11\n"                                      \
        "add $32, \\row\n"                                                                         \
        ".endr\n"                                                                                  \
        "add $512, %[rhs]\n"                                                                       \
        "cmp %[end], %[rhs]\n"                                                                     \
        "jne 1b"                                                                                   \
        : "+x"((s)[0]), "+x"((s)[1]), "+x"((s)[2]), "+x"((s)[3]), "+x"((s)[4]), "+x"((s)[5]),      \
          "+x"((s)[6]), "+x"((s)[7]), "+x"((s)[8]), "+x"((s)[9]), "+x"((s)[10]), "+x"((s)[11]),    \
          [lhs] "+&r"(a), [rhs] "+&r"(b)                                                           \
        : [stride] "r"(a_stride_bytes), [end] "r"(b_end)                                           \
        : "rax", "r8", "r9", "r10", "r11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory")
/* clang-format on */

#endif
