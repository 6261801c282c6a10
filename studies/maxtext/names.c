/* What MaxText calls things, for both the reader and the writer. */
#include "studies/maxtext/maxtext.h"

const char *const pod_parallelism_words[POD_PARALLELISM_COUNT] = {"pipeline", "data",   "fsdp",
                                                                  "context",  "expert", "tensor"};

const char *const pod_maxtext_tensors[POD_CHECKPOINT_COUNT] = {"decoder_layer_input",
                                                               "query_proj,qkv_proj",
                                                               "key_proj,qkv_proj",
                                                               "value_proj,qkv_proj",
                                                               "context",
                                                               "out_proj",
                                                               "mlpwi_0,mlpwi_1,mlpwi",
                                                               "mlpwo"};

const pod_maxtext_size pod_maxtext_sizes[] = {{"base_num_decoder_layers", "layers", 16, 3},
                                              {"base_emb_dim", "d_model", 2048, 2},
                                              {"base_mlp_dim", "d_ff", 7168, 1},
                                              {"base_num_query_heads", "heads", 16, 1},
                                              {"base_num_kv_heads", "kv_heads", 16, 1},
                                              {"head_dim", "head_dim", 128, 0},
                                              {"vocab_size", "vocab", 32000, 0},
                                              {"num_experts", "experts", 0, 0},
                                              {"num_experts_per_tok", "top_k", 0, 0},
                                              {"base_moe_mlp_dim", "expert_d_ff", 0, 0},
                                              {0}};
