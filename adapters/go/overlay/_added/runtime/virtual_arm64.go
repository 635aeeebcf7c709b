package runtime

const (
	virtualSysConnect = 203
	virtualSysFstat   = 80
	virtualSysSendmsg = 211
	virtualSysSocket  = 198
)
