package runtime

const (
	virtualSysConnect = 42
	virtualSysFstat   = 5
	virtualSysSendmsg = 46
	virtualSysSocket  = 41
)
