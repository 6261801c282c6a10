/* The stream of random bits that an rng_bit_generator gives, on any back end. */
#ifndef POD_CHIP_BIT_STREAM_H
#define POD_CHIP_BIT_STREAM_H

#include "base/arithmetic/random_bits.h"
#include "program/graph.h"

pod_bit_stream pod_bit_stream_of(const pod_op *op);

#endif
