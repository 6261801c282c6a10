
	/host:CPU
Õ/device:TPU:0XLA Modules€€»ºÖ­ğ”XLA Ops€€»ºÖ­ğ"	€ ”¥"€ ”¥€ ”¥"€À¨Êš:£áøÙ"£¡¡¤¸:âµ¸"…×Ù±¾:ê£êY"ïúÃ¿—;¥¡©¨"”œíç©;£áøÙ"·ıåÁÇ;âµ¸Async XLA Ops€€»ºÖ­ğ"QO%while.1 = (s32[]) while(%t)*8*	 €€€€€`* €€€€*2

€€€€
"™”_%fusion.7 = (f32[8192]{0:T(1024)}, bf16[8192,4096]{1,0:T(8,128)(2,1)}) fusion(%a), kind=kOutput*8*	 €€€€€ * €€€€*2

€€€€
"ZV %fusion.9 = f32[8]{0} fusion(%w)*8* 	* €€€€*2

€€€€

€€€€"RN!%splash = bf16[8] custom-call(%q)*8*	 €€€€€ * c*2
c
*hlo_category*	flops*bytes_accessed*memory_access_breakdown*device_type_string*	while*convolution fusion*loop fusion*custom-call2*TPU v5 Lite